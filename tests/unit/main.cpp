#define BOOST_TEST_MODULE tomnn
#include <boost/test/unit_test.hpp>
