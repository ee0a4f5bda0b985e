mean:
  pressure: 2.172205585e-01
  velocity: [2.034255431e-10, 5.804597297e-11]
  speed_of_sound: 1.419480367e+00
  density: 1.509852707e+00
std:
  pressure: 1.813754706e-01
  velocity: [6.251864431e-02, 4.485117214e-02]
  speed_of_sound: 2.511185667e-01
  density: 3.939977288e-01
rms:
  pressure: 2.829873361e-01
  velocity: [6.251864431e-02, 4.485117214e-02]
  speed_of_sound: 1.441521782e+00
  density: 1.560413217e+00
mean_delta:
  pressure: -1.923995485e-02
  velocity: [1.205989975e-10, 1.050163216e-10]
std_delta:
  pressure: 2.028810594e-01
  velocity: [6.035387591e-02, 5.356448781e-02]
rms_delta:
  pressure: 2.037913152e-01
  velocity: [6.035387591e-02, 5.356448781e-02]
