// Which version of the PTX ISA a text needs. A lower one loads on older drivers.
#ifndef TL_BACKEND_VERSION_H
#define TL_BACKEND_VERSION_H

int ptx_version(int sm, const char *instructions); // 78 for 7.8

#endif
