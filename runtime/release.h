// Which NVIDIA driver a PTX text needs.
#ifndef TL_RUNTIME_RELEASE_H
#define TL_RUNTIME_RELEASE_H

typedef struct Release {
    int ptx_version; // 81 for 8.1
    int cuda;        // as the driver reports it: 12010 for CUDA 12.1
    int driver;      // the branch: 530
} Release;

// The oldest that loads the text and that libtl works with. NULL if the text states no version that is known here.
const Release *release_for_ptx(const char *ptx);

#endif
