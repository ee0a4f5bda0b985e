#include "generator/dataset/plan_file.h"
