// The peer for PT: libipt's block decoder in a bare loop, with a section cache. Prints the instructions'
// count.
//   block_loop STREAM... -- [FILE OFFSET SIZE ADDRESS]...
#include "tests/recorder/encoder/clock.h"

#include <err.h>
#include <glib.h>
#include <intel-pt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static int checked(int status)
{
    if (status < 0)
        errx(1, "%s", pt_errstr(pt_errcode(status)));
    return status;
}

static struct pt_image *load_image(char **words)
{
    struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
    checked(pt_iscache_set_limit(cache, UINT64_MAX));
    struct pt_image *image = pt_image_alloc(NULL);
    for (; g_strv_length(words) >= 4; words += 4) {
        int section = checked(pt_iscache_add_file(cache, words[0], strtoull(words[1], NULL, 0),
                                                  strtoull(words[2], NULL, 0), strtoull(words[3], NULL, 0)));
        checked(pt_image_add_cached(image, cache, section, NULL));
    }
    return image;
}

// The CPU and its clocks are those of the recorder.
static struct pt_block_decoder *open_decoder(GMappedFile *stream)
{
    struct pt_config config;
    pt_config_init(&config);
    config.begin = (uint8_t *)g_mapped_file_get_contents(stream);
    config.end = config.begin + g_mapped_file_get_length(stream);
    config.cpu = (struct pt_cpu){pcv_intel, 6, 85, 7};
    config.mtc_freq = 3;
    config.nom_freq = CLOCK_BUS_RATIO;
    config.cpuid_0x15_eax = 1;
    config.cpuid_0x15_ebx = CLOCK_TICKS_PER_CRYSTAL;
    checked(pt_cpu_errata(&config.errata, &config.cpu));
    return pt_blk_alloc_decoder(&config);
}

static uint64_t count_instructions(const char *path, struct pt_image *image)
{
    g_autoptr(GMappedFile) stream = g_mapped_file_new(path, false, NULL);
    if (!stream)
        errx(1, "cannot read %s", path);
    struct pt_block_decoder *decoder = open_decoder(stream);
    checked(pt_blk_set_image(decoder, image));
    uint64_t instructions = 0;
    for (int status = pt_blk_sync_forward(decoder); status != -pte_eos;) {
        if (checked(status) & pts_event_pending) {
            struct pt_event event;
            status = pt_blk_event(decoder, &event, sizeof event);
        } else {
            struct pt_block block = {0};
            status = pt_blk_next(decoder, &block, sizeof block);
            instructions += block.ninsn;
        }
    }
    pt_blk_free_decoder(decoder);
    return instructions;
}

int main(int argc, char **argv)
{
    int separator = 1;
    while (separator < argc && !g_str_equal(argv[separator], "--"))
        separator++;
    if (separator == argc)
        errx(2, "usage: block_loop STREAM... -- [FILE OFFSET SIZE ADDRESS]...");
    struct pt_image *image = load_image(argv + separator + 1);
    uint64_t instructions = 0;
    for (int i = 1; i < separator; i++)
        instructions += count_instructions(argv[i], image);
    printf("%lu\n", instructions);
    return 0;
}
