#include "unsmear/expr/column.hpp"

#include <gtest/gtest.h>

namespace unsmear::test {
namespace {

TEST(ColumnDeathTest, TheTestedLibrariesKeepTheirAssertions) {
  Column numbers{{1, 2}};
  EXPECT_DEATH(numbers.append(Column::lists({1, 2}, 2)), "Assertion");
}

}  // namespace
}  // namespace unsmear::test
