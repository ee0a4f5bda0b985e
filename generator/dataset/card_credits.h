// Goes once nothing includes it.
#ifndef WAVEGEN_CARD_CREDITS_H
#define WAVEGEN_CARD_CREDITS_H
#include "generator/dataset/card.h"
#endif
