// The memory that a device's slots take, on the device and pinned on the host, and how many of them fit.
#ifndef WAVEGEN_ROOM_H
#define WAVEGEN_ROOM_H

#include "generator/run/fleet.h"

typedef struct {
    bool holds_results; // else a slot solves into its caller's memory
    bool uploads_cells; // of input files
    double host_free;   // bytes that the host and the control group have left
    // What the slots should keep within. One slot of one sample may take more.
    double device_share, pinned_share;
} Room;

// Of one of a fleet's devices.
bool room_measure(Room *room, const Fleet *fleet, const FleetOptions *options, Error *error);

// Of one slot.
double room_device_bytes(const Room *room, const Setup *setup);
double room_pinned_bytes(const Room *room, const Setup *setup);

// The slots that the device can hold at all, and those that also keep within the shares.
int room_most_slots(const Room *room, const Setup *setup);
int room_affordable_slots(const Room *room, const Setup *setup);
// The slots of all devices together for which the host can pin memory.
int room_most_pinned_slots(const Room *room, const Setup *setup);

// Says why not one slot fits. Is false.
bool room_report_lack(const Room *room, const Setup *setup, Error *error);

#endif
