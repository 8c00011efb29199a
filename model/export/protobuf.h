// Writes protocol buffers, gzipped. A message under construction is a GString of its bytes.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

void protobuf_add_varint(GString *bytes, uint64_t value);
// Leaves out a 0, which is what an absent field means.
void protobuf_add_number(GString *message, unsigned field, uint64_t value);
// Adds a string, a message or packed varints, and empties `contents`.
void protobuf_move(GString *message, unsigned field, GString *contents);

// The outermost message. Its fields are compressed and written as they are added.
typedef struct ProtobufFile ProtobufFile;

ProtobufFile *protobuf_file_new(FILE *out);
// Writes what is left. The caller checks the stream for errors.
void protobuf_file_close(ProtobufFile *file);

// As protobuf_move(), for the outermost message.
void protobuf_file_move(ProtobufFile *file, unsigned field, GString *contents);
