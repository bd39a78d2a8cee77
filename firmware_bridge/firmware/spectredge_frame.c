#include "spectredge_frame.h"

enum { TYPE_U16 = 1, TYPE_U32 = 2, TYPE_F32 = 3, FULL_BLOCK = 255 };

typedef char float_must_have_32_bits[sizeof(float) == sizeof(uint32_t) ? 1 : -1];

/* zlib's CRC-32 (reflected, polynomial 0xEDB88320) four bits at a time, so that the table is 64 bytes. */
static const uint32_t CRC_OF_NIBBLE[16] = {
    0x00000000UL, 0x1DB71064UL, 0x3B6E20C8UL, 0x26D930ACUL, 0x76DC4190UL, 0x6B6B51F4UL, 0x4DB26158UL, 0x5005713CUL,
    0xEDB88320UL, 0xF00F9344UL, 0xD6D6A3E8UL, 0xCB61B38CUL, 0x9B64C2B0UL, 0x86D3D2D4UL, 0xA00AE278UL, 0xBDBDF21CUL,
};
static const uint8_t DELIMITER = 0;

static void end_block(spectredge_sender *sender)
{
    sender->write(sender->context, sender->block, sender->block[0]);
    sender->block[0] = 1;
}

/* The low `size` bytes of `value`, least significant first. */
static void put(spectredge_sender *sender, uint32_t value, uint8_t size)
{
    for (; size > 0; size--, value >>= 8) {
        const uint8_t byte = (uint8_t)value;
        uint32_t crc = sender->crc ^ byte;
        crc = (crc >> 4) ^ CRC_OF_NIBBLE[crc & 15];
        sender->crc = (crc >> 4) ^ CRC_OF_NIBBLE[crc & 15];

        if (byte != 0) {
            sender->block[sender->block[0]] = byte;
            sender->block[0]++;
        }
        if (byte == 0 || sender->block[0] == FULL_BLOCK) {
            end_block(sender);
        }
    }
}

static void send_frame(spectredge_sender *sender, uint8_t type, const void *samples, uint16_t channels, uint32_t exposure_us)
{
    uint16_t channel;
    if (channels == 0) {
        return;
    }
    /* The opening zero keeps noise, or the half frame before a reset, from spoiling this one. */
    sender->write(sender->context, &DELIMITER, 1);
    sender->crc = 0xFFFFFFFFUL;
    sender->block[0] = 1;
    put(sender, SPECTREDGE_FRAME_VERSION, 1);
    put(sender, type, 1);
    put(sender, channels, 2);
    put(sender, sender->sequence++, 4);
    put(sender, exposure_us, 4);
    put(sender, sender->saturation, 4);
    for (channel = 0; channel < channels; channel++) {
        if (type == TYPE_U16) {
            put(sender, ((const uint16_t *)samples)[channel], 2);
        } else if (type == TYPE_U32) {
            put(sender, ((const uint32_t *)samples)[channel], 4);
        } else {
            union { float number; uint32_t bits; } sample;
            sample.number = ((const float *)samples)[channel];
            put(sender, sample.bits, 4);
        }
    }
    put(sender, ~sender->crc, 4);
    end_block(sender);
    sender->write(sender->context, &DELIMITER, 1);
}

void spectredge_init(spectredge_sender *sender, spectredge_write write, void *context, uint32_t saturation)
{
    sender->write = write;
    sender->context = context;
    sender->saturation = saturation;
    sender->sequence = 0;
}

void spectredge_send_u16(spectredge_sender *sender, const uint16_t *samples, uint16_t channels, uint32_t exposure_us)
{
    send_frame(sender, TYPE_U16, samples, channels, exposure_us);
}

void spectredge_send_u32(spectredge_sender *sender, const uint32_t *samples, uint16_t channels, uint32_t exposure_us)
{
    send_frame(sender, TYPE_U32, samples, channels, exposure_us);
}

void spectredge_send_f32(spectredge_sender *sender, const float *samples, uint16_t channels, uint32_t exposure_us)
{
    send_frame(sender, TYPE_F32, samples, channels, exposure_us);
}
