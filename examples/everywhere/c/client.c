// `client ADDRESS [OTHERS]` walks in circles. It says in a line of JSON what has worked so far, whenever that changes.

#include <math.h>
#include <stdio.h>
#include <threads.h>

#include "bindings/everywhere_net.h"

// Peer ids count up from 1. Later players than these are not followed.
enum { MAX_PEERS = 256 };

typedef struct {
    bool has_joined, has_reply;
    // By peer: where its player was first, and whether they have moved since.
    struct {
        bool is_known, has_moved;
        tickwire_vec3 start;
    } players[MAX_PEERS];
} Seen;

static void check(tickwire_code code) {
    if (code != TICKWIRE_CODE_OK) {
        (void)fprintf(stderr, "%s\n", tickwire_error());
        exit(EXIT_FAILURE);
    }
}

// Returns whether the session goes on.
static bool handle_events(tickwire_session session, Seen *seen) {
    const everywhere_event *events = NULL;
    size_t count = 0;
    check(everywhere_events(session, &events, &count));
    for (size_t i = 0; i < count; i++) {
        const tickwire_record *record = &events[i].record;
        if (record->type == TICKWIRE_EVENT_TYPE_JOINED) {
            seen->has_joined = true;
        } else if (record->type == TICKWIRE_EVENT_TYPE_DISCONNECTED) {
            (void)fprintf(stderr, "%s\n", record->text.data);
            return false;
        } else if (record->type == TICKWIRE_EVENT_TYPE_REPLY && events[i].call == EVERYWHERE_PLAYER_INTRODUCE) {
            seen->has_reply = strcmp(events[i].as.player_introduce.data, "Welcome, c!") == 0;
        } else if (record->type == TICKWIRE_EVENT_TYPE_SPAWNED && record->id.kind == EVERYWHERE_KIND_PLAYER) {
            const everywhere_Player *player = NULL;
            check(everywhere_Player_get(session, record->id, &player));
            if (player->entity.is_mine) check(everywhere_Player_introduce(session, record->id, tickwire_text_of("c"), NULL));
        }
    }
    return true;
}

static void watch_players(tickwire_session session, Seen *seen) {
    const everywhere_Player *players = NULL;
    size_t count = 0;
    check(everywhere_Player_view(session, &players, &count));
    for (size_t i = 0; i < count; i++) {
        uint32_t peer = players[i].entity.owner;
        tickwire_vec3 place = players[i].body_position;
        if (peer >= MAX_PEERS) continue;
        if (!seen->players[peer].is_known) seen->players[peer].start = place;
        seen->players[peer].is_known = true;
        seen->players[peer].has_moved |= hypotf(place.x - seen->players[peer].start.x, place.y - seen->players[peer].start.y) > 20;
    }
}

static void report(const Seen *seen, uint32_t me, long wanted, char *line, size_t size) {
    static const char *const words[] = {"false", "true"};
    long others = 0;
    for (uint32_t peer = 0; peer < MAX_PEERS; peer++) others += peer != me && seen->players[peer].has_moved;
    (void)snprintf(line, size, "{\"joined\":%s,\"moved\":%s,\"saw_others\":%s,\"reply\":%s}", words[seen->has_joined],
                   words[me < MAX_PEERS && seen->players[me].has_moved], words[others >= wanted], words[seen->has_reply]);
}

int main(int argc, char **argv) {
    tickwire_options options = {.address = argc > 1 ? argv[1] : "localhost:7777"};
    long wanted = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    tickwire_session session = 0;
    check(everywhere_join(&options, &session));

    Seen seen = {0};
    char last[80] = "";
    do {
        tickwire_state state;
        check(tickwire_get_state(session, &state));
        float angle = 2 * (float)state.server_time;
        check(everywhere_set_input(session, (everywhere_Controls){.walk = {cosf(angle), sinf(angle)}}));
        check(tickwire_update(session));
        watch_players(session, &seen);

        char line[sizeof last];
        report(&seen, state.peer, wanted, line, sizeof line);
        if (strcmp(line, last) != 0 && puts(line) >= 0 && fflush(stdout) == 0) memcpy(last, line, sizeof last);
        (void)thrd_sleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
    } while (handle_events(session, &seen));
    check(tickwire_close(session));
    return EXIT_FAILURE;
}
