unsmear_layer(runtime PUBLIC unsmear::events unsmear::kernels)
