/* Sends spectra to spectredge's frames: source. C99; no heap, no library calls, any byte order.
 * docs/instruments.md describes the protocol. MIT licence.
 *
 *     static spectredge_sender sender;
 *     spectredge_init(&sender, write_to_uart, NULL, 4000);
 *     for (;;) { expose(pixels); spectredge_send_u16(&sender, pixels, 288, exposure_us); }
 */
#ifndef SPECTREDGE_FRAME_H
#define SPECTREDGE_FRAME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPECTREDGE_FRAME_VERSION 1

/* Must take all `size` bytes (255 at most) before it returns: the buffer is used again. */
typedef void (*spectredge_write)(void *context, const uint8_t *bytes, size_t size);

typedef struct {
    spectredge_write write;
    void *context;
    uint32_t saturation; /* may be changed between frames */
    uint32_t sequence;   /* of the next frame; add one for a spectrum that had to be skipped */
    uint32_t crc;
    uint8_t block[255]; /* the COBS block being filled; block[0] is its length so far */
} spectredge_sender;

/* `saturation` is the lowest count that may be clipped, or 0 if that is not known. */
void spectredge_init(spectredge_sender *sender, spectredge_write write, void *context, uint32_t saturation);

/* Each sends one frame, or nothing if `channels` is 0. `exposure_us` is 0 if it is not known. */
void spectredge_send_u16(spectredge_sender *sender, const uint16_t *samples, uint16_t channels, uint32_t exposure_us);
void spectredge_send_u32(spectredge_sender *sender, const uint32_t *samples, uint16_t channels, uint32_t exposure_us);
void spectredge_send_f32(spectredge_sender *sender, const float *samples, uint16_t channels, uint32_t exposure_us);

#ifdef __cplusplus
}
#endif

#endif
