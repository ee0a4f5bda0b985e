// The part of a survey that a plan's pilots keep, so that a large one takes no longer to plan.
#ifndef WAVEGEN_SURVEY_THINNING_H
#define WAVEGEN_SURVEY_THINNING_H

#include "kernels/core/recipe.h"

// The problem with only the shots and receivers that are kept.
Problem survey_thinned(const Problem *whole);
// Removes the others from the book of one pilot, which was drawn for the whole problem.
void survey_thin(const Problem *whole, RecipeBook *book, int pilot);
// How many of a recipe's first emitters have all of its wavelets. Shots share one.
int64_t survey_wavelets(const Problem *problem, const Recipe *recipe);

#endif
