// Written by `tickwire bindings`. Do not edit it.
// The values that every game shares, and the bytes in which they cross to and from its library.
// Every platform that the library runs on is little-endian.

#ifndef TICKWIRE_FLAT_H
#define TICKWIRE_FLAT_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tickwire.h"

// UTF-8. In one that the library gives, a zero byte follows.
typedef struct {
    const char *data;
    size_t size;
} tickwire_text;

// In an input, say whether it is held. Set only `was_pressed` for a press that is already over.
typedef struct {
    bool is_held;
    bool was_pressed;
} tickwire_button;

typedef struct { float x, y; } tickwire_vec2;
typedef struct { float x, y, z; } tickwire_vec3;
typedef struct { float x, y, z, w; } tickwire_vec4;
typedef struct { uint64_t low, high; } tickwire_u128;
typedef struct { uint64_t low; int64_t high; } tickwire_i128;

// What every entity has beside its fields.
typedef struct {
    tickwire_id id;
    // A peer, or 0 for the server.
    uint32_t owner;
    bool is_mine;
    // Its generation is 0 if there is none.
    tickwire_id parent;
} tickwire_entity;

// One thing that happened. A member that its type does not mention is zero.
typedef struct {
    tickwire_event_type type;
    tickwire_id id;
    // The id that a confirmed spawn had.
    tickwire_id provisional;
    // The position of a call in the schema.
    uint32_t index;
    // A request, or a peer.
    uint32_t number;
    tickwire_no_reply no_reply;
    tickwire_text text;
    // The positions of the fields that changed.
    const uint32_t *fields;
    size_t field_count;
} tickwire_record;

static inline tickwire_text tickwire_text_of(const char *string) {
    tickwire_text text = {string, string == NULL ? 0 : strlen(string)};
    return text;
}

static inline bool tickwire_is_same(tickwire_id a, tickwire_id b) {
    return a.kind == b.kind && a.index == b.index && a.generation == b.generation;
}

// Whether a spawn or a change wrote this field.
static inline bool tickwire_has_changed(const tickwire_record *record, uint32_t field) {
    for (size_t i = 0; i < record->field_count; i++) {
        if (record->fields[i] == field) return true;
    }
    return false;
}

// The rest is for the generated header. After a failure, a reader gives zeroes and a writer does nothing.

typedef struct {
    tickwire_session session;
    tickwire_bytes rest;
    tickwire_code code;
} tickwire_reader;

typedef struct {
    uint8_t *data;
    size_t size, room;
    tickwire_code code;
} tickwire_writer;

static inline tickwire_code tickwire_fail(tickwire_code code, const char *message) {
    tickwire_set_error(message);
    return code;
}

static inline tickwire_code tickwire_null(void) { return tickwire_fail(TICKWIRE_CODE_NULL, "a pointer is null"); }

static inline tickwire_code tickwire_check_kind(tickwire_id id, uint32_t kind) {
    if (id.generation == 0) return tickwire_fail(TICKWIRE_CODE_ABSENT, "the id names nothing");
    return id.kind == kind ? TICKWIRE_CODE_OK : tickwire_fail(TICKWIRE_CODE_BAD_VALUE, "the id is of another type of entity");
}

static inline tickwire_reader tickwire_reader_for(tickwire_session session) {
    tickwire_reader reader = {session, {NULL, 0}, TICKWIRE_CODE_OK};
    return reader;
}

static inline tickwire_writer tickwire_writer_for(tickwire_code code) {
    tickwire_writer writer = {NULL, 0, 0, code};
    return writer;
}

// Passes over the next bytes, and returns them.
static inline const uint8_t *tickwire_skip(tickwire_reader *reader, size_t size) {
    if (reader->code == TICKWIRE_CODE_OK && size > reader->rest.size) {
        reader->code = tickwire_fail(TICKWIRE_CODE_STALE, "the library and the bindings disagree");
    }
    if (reader->code != TICKWIRE_CODE_OK || size == 0) return NULL;
    reader->rest.data += size;
    reader->rest.size -= size;
    return reader->rest.data - size;
}

static inline void tickwire_take(tickwire_reader *reader, void *place, size_t size) {
    const uint8_t *bytes = tickwire_skip(reader, size);
    if (bytes == NULL) memset(place, 0, size);
    else memcpy(place, bytes, size);
}

static inline void tickwire_put(tickwire_writer *writer, const void *bytes, size_t size) {
    if (writer->code != TICKWIRE_CODE_OK || size == 0) return;
    if (size > writer->room - writer->size) {
        size_t room = 2 * (writer->size + size) + 64;
        uint8_t *larger = size < SIZE_MAX / 4 - writer->size ? (uint8_t *)realloc(writer->data, room) : NULL;
        if (larger == NULL) {
            writer->code = tickwire_fail(TICKWIRE_CODE_NO_MEMORY, "there is no room for the arguments");
            return;
        }
        writer->data = larger;
        writer->room = room;
    }
    memcpy(writer->data + writer->size, bytes, size);
    writer->size += size;
}

// A type that crosses as the bytes that it has in memory.
#define TICKWIRE_PLAIN(name, type)                                                           \
    static inline void tickwire_read_##name(tickwire_reader *reader, type *value) {         \
        tickwire_take(reader, value, sizeof *value);                                         \
    }                                                                                        \
    static inline void tickwire_write_##name(tickwire_writer *writer, const type *value) {  \
        tickwire_put(writer, value, sizeof *value);                                          \
    }
TICKWIRE_PLAIN(bool, bool)
TICKWIRE_PLAIN(u8, uint8_t)
TICKWIRE_PLAIN(u16, uint16_t)
TICKWIRE_PLAIN(u32, uint32_t)
TICKWIRE_PLAIN(u64, uint64_t)
TICKWIRE_PLAIN(i8, int8_t)
TICKWIRE_PLAIN(i16, int16_t)
TICKWIRE_PLAIN(i32, int32_t)
TICKWIRE_PLAIN(i64, int64_t)
TICKWIRE_PLAIN(f32, float)
TICKWIRE_PLAIN(f64, double)
TICKWIRE_PLAIN(u128, tickwire_u128)
TICKWIRE_PLAIN(i128, tickwire_i128)
TICKWIRE_PLAIN(vec2, tickwire_vec2)
TICKWIRE_PLAIN(vec3, tickwire_vec3)
TICKWIRE_PLAIN(vec4, tickwire_vec4)
#undef TICKWIRE_PLAIN

static inline uint32_t tickwire_take_u32(tickwire_reader *reader) {
    uint32_t value = 0;
    tickwire_read_u32(reader, &value);
    return value;
}

static inline void tickwire_put_u32(tickwire_writer *writer, uint32_t value) { tickwire_write_u32(writer, &value); }

// Room for so many values, which the session frees. Null after a failure.
static inline void *tickwire_room(tickwire_reader *reader, size_t count, size_t size) {
    uint8_t *memory = NULL;
    if (reader->code == TICKWIRE_CODE_OK && count > 0) reader->code = tickwire_allocate(reader->session, count, size, &memory);
    return memory;
}

// Reads the count of a list, and returns room for it.
static inline void *tickwire_read_room(tickwire_reader *reader, size_t *count, size_t size) {
    *count = tickwire_take_u32(reader);
    void *memory = tickwire_room(reader, *count, size);
    if (memory == NULL) *count = 0;
    return memory;
}

// Returns whether writing can go on through this pointer.
static inline bool tickwire_expect(tickwire_writer *writer, const void *pointer) {
    if (writer->code == TICKWIRE_CODE_OK && pointer == NULL) writer->code = tickwire_null();
    return writer->code == TICKWIRE_CODE_OK;
}

// Writes the count of a list, and returns whether it has items to follow.
static inline bool tickwire_write_count(tickwire_writer *writer, const void *items, size_t count) {
    if (writer->code == TICKWIRE_CODE_OK && count > INT32_MAX) writer->code = tickwire_fail(TICKWIRE_CODE_BAD_VALUE, "a list is too long");
    tickwire_put_u32(writer, (uint32_t)count);
    return count > 0 && tickwire_expect(writer, items);
}

static inline void tickwire_read_button(tickwire_reader *reader, tickwire_button *value) {
    uint8_t bits = 0;
    tickwire_read_u8(reader, &bits);
    value->is_held = (bits & 1U) != 0;
    value->was_pressed = (bits & 2U) != 0;
}

static inline void tickwire_write_button(tickwire_writer *writer, const tickwire_button *value) {
    uint8_t bits = (uint8_t)((value->is_held ? 1U : 0U) | (value->was_pressed ? 2U : 0U));
    tickwire_write_u8(writer, &bits);
}

static inline void tickwire_read_id(tickwire_reader *reader, tickwire_id *value) {
    uint16_t kind = 0;
    tickwire_read_u16(reader, &kind);
    value->kind = kind;
    value->index = tickwire_take_u32(reader);
    value->generation = tickwire_take_u32(reader);
}

static inline void tickwire_write_id(tickwire_writer *writer, const tickwire_id *value) {
    uint16_t kind = value->kind < UINT16_MAX ? (uint16_t)value->kind : (uint16_t)UINT16_MAX;
    tickwire_write_u16(writer, &kind);
    tickwire_put_u32(writer, value->index);
    tickwire_put_u32(writer, value->generation);
}

static inline void tickwire_read_bytes(tickwire_reader *reader, tickwire_bytes *value) {
    size_t size = tickwire_take_u32(reader);
    value->data = tickwire_skip(reader, size);
    value->size = value->data == NULL ? 0 : size;
}

static inline void tickwire_write_bytes(tickwire_writer *writer, const tickwire_bytes *value) {
    if (tickwire_write_count(writer, value->data, value->size)) tickwire_put(writer, value->data, value->size);
}

static inline void tickwire_read_text(tickwire_reader *reader, tickwire_text *value) {
    tickwire_bytes bytes;
    tickwire_read_bytes(reader, &bytes);
    char *copy = bytes.size == 0 ? NULL : (char *)tickwire_room(reader, bytes.size + 1, 1);
    *value = tickwire_text_of("");
    if (copy == NULL) return;
    memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = 0;
    value->data = copy;
    value->size = bytes.size;
}

static inline void tickwire_write_text(tickwire_writer *writer, const tickwire_text *value) {
    tickwire_bytes bytes = {(const uint8_t *)value->data, value->size};
    tickwire_write_bytes(writer, &bytes);
}

static inline void tickwire_read_place(tickwire_reader *reader, tickwire_entity *entity) {
    entity->owner = tickwire_take_u32(reader);
    tickwire_read_bool(reader, &entity->is_mine);
    tickwire_read_id(reader, &entity->parent);
}

static inline void tickwire_read_entity(tickwire_reader *reader, tickwire_entity *entity) {
    tickwire_read_id(reader, &entity->id);
    tickwire_read_place(reader, entity);
}

// Passes over the next record, and returns a reader of it.
static inline tickwire_reader tickwire_next_record(tickwire_reader *reader) {
    enum { HEAD_BYTES = 22 };
    tickwire_reader record = *reader;
    tickwire_skip(reader, HEAD_BYTES);
    tickwire_skip(reader, tickwire_take_u32(reader));
    record.rest.size -= reader->rest.size;
    return record;
}

// Fetches the latest update's records, counts them, and returns room for an event for each.
static inline void *tickwire_begin_events(tickwire_reader *reader, size_t *count, size_t size) {
    reader->code = tickwire_events(reader->session, &reader->rest);
    *count = 0;
    for (tickwire_reader ahead = *reader; ahead.code == TICKWIRE_CODE_OK && ahead.rest.size > 0; ++*count) {
        tickwire_next_record(&ahead);
    }
    void *memory = tickwire_room(reader, *count, size);
    if (memory == NULL) *count = 0;
    return memory;
}

// Reads all of a record but a call's arguments or a reply.
static inline void tickwire_read_record(tickwire_reader *reader, tickwire_record *record) {
    record->type = (tickwire_event_type)tickwire_take_u32(reader);
    tickwire_read_id(reader, &record->id);
    record->index = tickwire_take_u32(reader);
    record->number = tickwire_take_u32(reader);
    record->text = tickwire_text_of("");
    if (tickwire_take_u32(reader) == 0 || record->type == TICKWIRE_EVENT_TYPE_CALL || record->type == TICKWIRE_EVENT_TYPE_REPLY) return;
    if (record->type == TICKWIRE_EVENT_TYPE_CONFIRMED) {
        tickwire_read_id(reader, &record->provisional);
    } else if (record->type == TICKWIRE_EVENT_TYPE_NO_REPLY) {
        record->no_reply = (tickwire_no_reply)tickwire_take_u32(reader);
    } else if (record->type == TICKWIRE_EVENT_TYPE_SPAWNED || record->type == TICKWIRE_EVENT_TYPE_CHANGED) {
        tickwire_entity place;
        tickwire_read_place(reader, &place);
        uint32_t *fields = (uint32_t *)tickwire_read_room(reader, &record->field_count, sizeof *fields);
        for (size_t i = 0; i < record->field_count; i++) fields[i] = tickwire_take_u32(reader);
        record->fields = fields;
    } else if (record->type <= TICKWIRE_EVENT_TYPE_WARNING) {
        tickwire_read_text(reader, &record->text);
    }
}

static inline bool tickwire_is_call(const tickwire_record *record, uint32_t kind, uint32_t index) {
    bool is_of_a_call = record->type == TICKWIRE_EVENT_TYPE_CALL || record->type == TICKWIRE_EVENT_TYPE_REPLY ||
                        record->type == TICKWIRE_EVENT_TYPE_NO_REPLY;
    return is_of_a_call && record->id.kind == kind && record->index == index;
}

// Each of these uses what has been written, and frees it.

static inline tickwire_code tickwire_send_input(tickwire_writer *writer, tickwire_session session) {
    if (writer->code == TICKWIRE_CODE_OK) writer->code = tickwire_set_input(session, writer->data, writer->size);
    free(writer->data);
    return writer->code;
}

static inline tickwire_code tickwire_send_field(tickwire_writer *writer, tickwire_session session, tickwire_id id, uint32_t field) {
    if (writer->code == TICKWIRE_CODE_OK) writer->code = tickwire_set_field(session, &id, field, writer->data, writer->size);
    free(writer->data);
    return writer->code;
}

static inline tickwire_code tickwire_send_call(tickwire_writer *writer, tickwire_session session, tickwire_id id, uint32_t call,
                                               uint32_t *request) {
    uint32_t number = 0;
    if (writer->code == TICKWIRE_CODE_OK) writer->code = tickwire_call(session, &id, call, writer->data, writer->size, &number);
    if (request != NULL) *request = number;
    free(writer->data);
    return writer->code;
}

// Some compilers take no text as long as a large game's description.
static inline tickwire_code tickwire_check_lines(const char *const *lines, size_t count) {
    tickwire_writer writer = tickwire_writer_for(TICKWIRE_CODE_OK);
    for (size_t i = 0; i < count; i++) {
        tickwire_put(&writer, lines[i], strlen(lines[i]));
        tickwire_put(&writer, "\n", 1);
    }
    tickwire_put(&writer, "", 1);
    if (writer.code == TICKWIRE_CODE_OK) writer.code = tickwire_check(TICKWIRE_ABI_VERSION, (const char *)writer.data);
    free(writer.data);
    return writer.code;
}

#endif
