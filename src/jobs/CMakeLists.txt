unsmear_layer(jobs LIGHT card
  PUBLIC unsmear::baselines unsmear::measure unsmear::tag unsmear::unfold unsmear::xsec)
target_link_libraries(unsmear_jobs_card PUBLIC unsmear::measure_card unsmear::tag_card)
if(TARGET test_jobs)
  target_compile_definitions(test_jobs PRIVATE UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
endif()

if(UNSMEAR_SIMULATE)
  target_link_libraries(unsmear_jobs PRIVATE unsmear::simulate)
  set_source_files_properties(simulate.cpp PROPERTIES COMPILE_DEFINITIONS UNSMEAR_SIMULATE)
endif()
