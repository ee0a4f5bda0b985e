// The loops that a researcher writes first: float64, three arrays with ghost cells, two sweeps a step.
// peers/baseline.py compiles this with -O3 -march=native -ffast-math -fopenmp and the grid's size as N.
#include <string.h>

#ifndef N
#define N 501
#endif

static double p[N + 2][N + 2], vx[N + 2][N + 2], vy[N + 2][N + 2];

static void wrap(double a[][N + 2]) {
    for (int i = 1; i <= N; i++) {
        a[0][i] = a[N][i], a[N + 1][i] = a[1][i];
        a[i][0] = a[i][N], a[i][N + 1] = a[i][1];
    }
}

static void step(double courant) {
#pragma omp parallel for
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++) {
            vx[i][j] -= courant * (p[i][j] - p[i - 1][j]);
            vy[i][j] -= courant * (p[i][j] - p[i][j - 1]);
        }
    wrap(vx), wrap(vy);
#pragma omp parallel for
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++) p[i][j] -= courant * (vx[i + 1][j] - vx[i][j] + vy[i][j + 1] - vy[i][j]);
    wrap(p);
}

// Replaces the pressure by its value after some steps from rest.
void baseline_solve(double pressure[N][N], int steps, double courant) {
    memset(vx, 0, sizeof vx);
    memset(vy, 0, sizeof vy);
    for (int i = 0; i < N; i++) memcpy(&p[i + 1][1], pressure[i], sizeof pressure[i]);
    wrap(p);
    for (int n = 0; n < steps; n++) step(courant);
    for (int i = 0; i < N; i++) memcpy(pressure[i], &p[i + 1][1], sizeof pressure[i]);
}
