// Gives each row operation its number.
#include "kernels/solver/operations.h"

#define ROW_OPERATION(name, Arguments) const Operation name##_operation = NUMBER_OF_##name;
#include "kernels/solver/operations.def"
