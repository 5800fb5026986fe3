/* The version, and what every public header needs. */
#ifndef FROND_API_H
#define FROND_API_H

#include <stddef.h>
#include <stdint.h>

#define FROND_VERSION "0.1.0"

#define FROND_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define FROND_BEGIN_DECLS extern "C" {
#define FROND_END_DECLS   }
#else
#define FROND_BEGIN_DECLS
#define FROND_END_DECLS
#endif

#endif
