// Goes once nothing includes it.
#ifndef WAVEGEN_README_H
#define WAVEGEN_README_H
#include "generator/dataset/finish.h"
#define SPARE_CARD_FILE "README.generated.md"
#define readme_clear finish_clear
#endif
