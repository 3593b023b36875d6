// Which version of the PTX ISA some lines need. A lower one loads on older drivers.
#ifndef TL_BACKEND_VERSION_H
#define TL_BACKEND_VERSION_H

#include "backend/place.h"
#include "ir/machine/target.h"

enum { OLDEST_PTX_VERSION = 70 };

int ptx_version(Context *ctx, const Target *target, const Placement *schedule); // 78 for 7.8

#endif
