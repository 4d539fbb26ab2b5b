// Plays the awkward game through its C bindings, in virtual time.

#include <stdio.h>

#include "bindings/game_net.h"

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == TICKWIRE_CODE_OK)

static tickwire_session session;
static double seconds;

static void expect(bool holds, const char *text, int line) {
    if (!holds) {
        (void)fprintf(stderr, "test.c:%d: %s; the last error is: %s\n", line, text, tickwire_error());
        exit(EXIT_FAILURE);
    }
}

// Updates until there is an event of this type, and for a call or a reply of this call.
static const game_event *await(tickwire_event_type type, game_call call) {
    for (int frame = 0; frame < 600; frame++) {
        const game_event *events = NULL;
        size_t count = 0;
        seconds += 1.0 / 60;
        OK(tickwire_update_at(session, seconds));
        OK(game_events(session, &events, &count));
        for (size_t i = 0; i < count; i++) {
            if (events[i].record.type == type && events[i].call == call) return &events[i];
        }
    }
    (void)fprintf(stderr, "no event of type %d came\n", type);
    exit(EXIT_FAILURE);
}

static const game_Session *game(void) {
    const game_Session *rows = NULL;
    size_t count = 0;
    OK(game_Session_view(session, &rows, &count));
    EXPECT(count == 1);
    return rows;
}

static void expect_sample(const game_Everything *all) {
    EXPECT(all->bool_ && all->button.is_held && all->small_.item1 == -128 && all->small_.item4 == UINT32_MAX);
    EXPECT(all->long_ == INT64_MIN && all->huge.item0.low == UINT64_MAX - 1 && all->huge.item1.high == -1);
    EXPECT(all->char_ == 0x1F980 && strcmp(all->string.data, "\xEF\xBB\xBFé\"🦀") == 0);
    EXPECT(all->ranged.x == 0.25F && all->fine == 999999999.75 && all->fives == -35 && all->rotation.w == 1);
    EXPECT(all->vectors.item1.x == -1 && all->vectors.item2.y == 0.2 && all->vectors.item3.items[8] == 1);
    EXPECT(!all->maybe.items[1].value.item0.is_some && all->maybe.items[2].value.item0.value == 7);
    EXPECT(all->map.count == 2 && all->map.items[1].value.value->tree == 9 && all->tree->next.value->tree == 2);
    EXPECT(all->switch_ == GAME_SWITCH_SWITCH && all->orders.items[3]->as.order->item0->as.move.kind == GAME_SWITCH_CASE);
    EXPECT(all->result.as.ok.value == 12 && all->game.value.kind == GAME_KIND_SESSION && all->peer.value == 1);
}

static void every_type_crosses_in_both_directions(void) {
    uint32_t request = 0;
    expect_sample(&game()->default_);
    OK(game_Session_check(session, game()->entity.id, game()->default_, &request));
    const game_event *reply = await(TICKWIRE_EVENT_TYPE_REPLY, GAME_SESSION_CHECK);
    EXPECT(reply->record.number == request && reply->as.session_check.size == 0);

    OK(game_Session_echo(session, game()->entity.id, 7, game()->default_, NULL));
    const game_event *told = await(TICKWIRE_EVENT_TYPE_CALL, GAME_SESSION_DELETE);
    EXPECT(told->as.session_delete.new_ == 7 && game()->class_ == 7);
    expect_sample(&told->as.session_delete.entity);
}

static void mistakes_are_errors(void) {
    tickwire_id id = game()->entity.id;
    game_Everything all = game()->default_;
    EXPECT(game_Object_finalize(session, id, NULL) == TICKWIRE_CODE_BAD_VALUE);
    EXPECT(game_Session_view(session, NULL, NULL) == TICKWIRE_CODE_NULL);
    all.tree = NULL;
    EXPECT(game_Session_check(session, id, all, NULL) == TICKWIRE_CODE_NULL);
    all = game()->default_;
    all.string = tickwire_text_of("\xFF");
    EXPECT(game_Session_check(session, id, all, NULL) == TICKWIRE_CODE_BAD_VALUE);

    const game_Session *rows = NULL;
    size_t count = 1;
    EXPECT(game_Session_view(session + 1, &rows, &count) == TICKWIRE_CODE_BAD_HANDLE && count == 0);
}

static void the_owner_writes_and_predicts(void) {
    tickwire_id me = game()->default_.any.value;
    OK(tickwire_set_link(session, 0.2, 0, 0));
    while (seconds < 5) await(TICKWIRE_EVENT_TYPE_CHANGED, GAME_NO_CALL);
    OK(game_set_input(session, (game_Controls){.walk = {1, 0}, .fire = {.was_pressed = true}}));
    tickwire_id bolt = await(TICKWIRE_EVENT_TYPE_SPAWNED, GAME_NO_CALL)->record.id;
    EXPECT(tickwire_is_same(await(TICKWIRE_EVENT_TYPE_CONFIRMED, GAME_NO_CALL)->record.provisional, bolt));

    const game_Object *object = NULL;
    OK(game_Object_get(session, me, &object));
    EXPECT(object->entity.is_mine && object->body_position.x > 0.15F);
    OK(game_Object_set_yaw(session, me, 2.5F));
    OK(game_Object_finalize(session, me, NULL));
    EXPECT(await(TICKWIRE_EVENT_TYPE_REPLY, GAME_OBJECT_FINALIZE)->as.object_finalize == 2.5F);
}

int main(void) {
    OK(game_offline(&(tickwire_options){0}, &session));
    await(TICKWIRE_EVENT_TYPE_JOINED, GAME_NO_CALL);
    const tickwire_record *drift = &await(TICKWIRE_EVENT_TYPE_CHANGED, GAME_NO_CALL)->record;
    EXPECT(tickwire_has_changed(drift, GAME_MOVER_FIELD_BODY_POSITION) && !tickwire_has_changed(drift, GAME_MOVER_FIELD_BODY_ROTATION));
    every_type_crosses_in_both_directions();
    mistakes_are_errors();
    the_owner_writes_and_predicts();
    OK(tickwire_close(session));
    return EXIT_SUCCESS;
}
