extends SceneTree
## Plays the awkward game through the nodes. It prints each failure, and exits with 1 after any.

const CASES := [
	"every_type_crosses_in_both_directions",
	"names_that_collide_are_apart",
	"mistakes_are_errors_that_name_their_place",
	"the_owner_writes_and_predicts",
	"a_spawner_keeps_scenes_in_step",
	"a_late_spawner_nests_relative_children",
	"the_monitor_changes_the_link",
	"a_script_may_restart_from_a_signal",
	"what_outlives_a_session_is_told_and_stays_usable",
	"a_script_on_a_node_may_have_any_callback_and_typed_variables",
	"a_panic_ends_only_the_session",
	"a_guest_joins_a_host_and_a_bad_address_fails",
]

var has_failed := false
var errors := Errors.new()
var session: TickwireSession
var heard := []


class Errors:
	extends Logger
	var lines := []

	func _log_error(_function, _file, _line, code, rationale, _notify, _type, _traces):
		lines.append(code + rationale)


func _initialize():
	OS.add_logger(errors)
	# A signal that never comes would otherwise be awaited for ever.
	create_timer(120).timeout.connect(quit.bind(1))
	for case in CASES:
		print(case)
		session = TickwireSession.new()
		root.add_child(session)
		heard = []
		session.play_offline()
		await until(func(): return session.get_mine("Object") != null)
		expect(await call(case), true, case)
		expect(errors.lines, [], case)
		errors.lines = []
		session.queue_free()
	quit(int(has_failed))


func expect(actual, expected, about = ""):
	if typeof(actual) != typeof(expected) or actual != expected:
		has_failed = true
		print("FAILED %s: %s is not %s" % [about, actual, expected])


func expect_error(part):
	var line = errors.lines.pop_front()
	expect(line != null and part in line, true, "%s in %s" % [part, line])


func until(condition):
	var deadline = Time.get_ticks_msec() + 20000
	while not condition.call() and Time.get_ticks_msec() < deadline:
		await process_frame
	expect(bool(condition.call()), true, "waiting")


func scene_of(node, source):
	var script = GDScript.new()
	script.source_code = source
	script.reload()
	node.set_script(script)
	var scene = PackedScene.new()
	scene.pack(node)
	node.free()
	return scene


func every_type_crosses_in_both_directions():
	var game = session.get_game()
	var all = game.default
	expect(all.small, [255, -128, 65535, -32768, 4294967295, -2147483648])
	expect([all.unsigned, all.huge], [-1, ["340282366920938463463374607431768211454", "-2"]])
	expect([all.char, all.string.unicode_at(0), all.string.substr(1)], ["🦀", 0xFEFF, 'é"🦀'])
	expect([all.ranged, all.fine, all.fives], [Vector3(0.25, -8, 8), 999999999.75, -35])
	expect(all.vectors.slice(0, 3), [Vector2(1, 2), Vector3i(-1, 0, 1), [0.1, 0.2]])
	expect([all.maybe, all.rotation], [[null, [null], [7]], Quaternion.IDENTITY])
	expect(all.orders[2], {"Move": {"to": Vector2(1, 2), "kind": "Case"}})
	expect([all.result, all.map.b.tree, all.tree.next.tree], [{"Ok": 12}, 9, 2])
	expect(session.get_entity(all.any), session.get_mine("Object"))
	expect(await game.check.call(all).completed, "")

	game.delete.connect(func(number, value): heard.append([number, value]))
	session.rpc_received.connect(func(entity, method, _values): heard.append([entity, method]))
	var changed = all.duplicate(true)
	changed.game = game
	changed.set = PackedInt32Array([3, -1, 3])
	expect(await game.echo.call(7, changed).completed, all)
	expect(heard, [[7, all], [game, "Session.delete"]])
	return true


func names_that_collide_are_apart():
	var game = session.get_game()
	game.static_heal.call(3)
	expect(await game.fields_changed, PackedStringArray(["static_points"]))
	expect([game.static_points, game.static_points_, game.get("линия"), game.id], [3, 0, 0, 0])
	return true


func mistakes_are_errors_that_name_their_place():
	var game = session.get_game()
	session.set_input({wlak = Vector2.ZERO})
	expect_error("input: it has no member wlak; it has walk, fire")
	session.set_input({walk = Vector3.ZERO})
	expect_error("input.walk: expected a vector or an Array of 2")
	session.set_input({walk = Vector2(NAN, 0)})
	expect_error("NaN")
	game.swarm.call()
	expect_error("Session.swarm was given 0 arguments, and takes: count")
	game.swarm.call(-1)
	expect_error("Session.swarm(count): expected an int that fits u32, and got -1")
	var reply = game.check.call({orders = ["Brake"]})
	expect_error("Session.check(value).orders[0]: expected one of Break, Kind, Move, Order")
	expect([await reply.completed, reply.is_done, "Brake" in reply.error], [null, true, true])
	var loop = {}
	loop.next = loop
	game.check.call({tree = loop})
	expect_error("nested too deeply")
	loop.clear()
	game.check.call({})
	expect_error("Session.check is wrong: a value does not fit its type")
	game.set("class", 1)
	expect_error("Session.class is the server's alone")
	session.get_entities("Objet")
	expect_error("no entity type named Objet; it has Session, Bolt, Mover, Object")
	return true


func the_owner_writes_and_predicts():
	var me = session.get_mine("Object")
	session.link_delay = 300
	await until(func(): return session.get_server_time() > 3)
	session.set_input({walk = Vector2(1, 0), fire = true})
	var bolt = await session.entity_spawned
	var provisional = bolt.get_id()
	await until(func(): return bolt.get_id() != provisional)
	expect([session.get_entity(provisional), session.get_entities("Bolt").size()], [bolt, 1])
	expect(me.body_position.x > 0.2, true)

	me.yaw = 2.5
	session.teleport(me)
	session.teleport(session.get_game())
	expect_error("does not own")
	me.then.connect(func(): heard.append(me.exists()))
	expect(await me.finalize.call().completed, 2.5)
	await until(func(): return not me.exists())
	var late = me.finalize.call()
	await late.completed
	expect([heard, me.yaw, late.error], [[true], 2.5, "the entity is absent"])
	return true


func a_spawner_keeps_scenes_in_step():
	var spawner = TickwireSpawner.new()
	var source = "extends Node3D\nvar entity\nvar yaw\nfunc then(): entity.set_meta('told', yaw)"
	spawner.scenes = {
		"Object": scene_of(Node3D.new(), source),
		"Mover": scene_of(Node2D.new(), "extends Node2D"),
		"Typo": PackedScene.new(),
	}
	session.add_child(spawner)
	await until(func(): return spawner.get_child_count() == 2)
	expect_error("no entity type named Typo")
	var me = session.get_mine("Object")
	var node = spawner.get_node_of(me)
	var mover = session.get_entities("Mover")[0]
	me.yaw = 1.5
	session.set_input({walk = Vector2(1, 0)})
	paused = true
	await until(func(): return node.position.x > 0.2 and node.yaw == 1.5)
	paused = false
	expect([node.entity, node.position, mover.get_parent()], [me, me.body_position, me])
	expect(spawner.get_node_of(mover).position, Vector2(0, mover.body_position.y))

	spawner.get_node_of(mover).free()
	me.finalize.call()
	expect([await spawner.despawned, me.get_meta("told")], [node, 1.5])
	await until(func(): return spawner.get_child_count() == 0)
	return true


func a_late_spawner_nests_relative_children():
	var spawner = TickwireSpawner.new()
	var scene = scene_of(Node3D.new(), "extends Node3D")
	spawner.scenes = {"Object": scene, "Mover": scene}
	spawner.relative_children = true
	session.add_child(spawner)
	await until(func(): return spawner.get_child_count() > 0)
	var node = spawner.get_node_of(session.get_mine("Object"))
	expect(spawner.get_node_of(session.get_entities("Mover")[0]).get_parent(), node)
	expect(spawner.get_child_count(), 1)
	spawner.free()
	return true


func the_monitor_changes_the_link():
	var monitor = TickwireMonitor.new()
	monitor.session = session
	session.add_child(monitor)
	monitor.get_node("link_delay").value = 400
	await process_frame
	await process_frame
	var start = Time.get_ticks_msec()
	expect(await session.get_game().check.call(session.get_game().default).completed, "")
	expect([session.link_delay, Time.get_ticks_msec() - start >= 380], [400.0, true])
	return true


func a_script_may_restart_from_a_signal():
	var me = session.get_mine("Object")
	var restart = func(_reason): session.play_offline()
	session.server_disconnected.connect(restart, CONNECT_ONE_SHOT)
	session.leave()
	await session.connected_to_server
	await until(func(): return session.get_mine("Object") != null)
	expect([me.exists(), session.get_mine("Object") == me], [false, false])

	session.server_disconnected.connect(func(_reason): session.leave())
	session.connection_failed.connect(heard.append)
	session.join("127.0.0.1:1")
	session.play_offline()
	await session.connected_to_server
	expect(heard, [])
	return true


func what_outlives_a_session_is_told_and_stays_usable():
	var others = [TickwireSpawner.new(), TickwireMonitor.new()]
	for node in others:
		root.add_child(node)
		node.session = session
	await process_frame
	others[0].scenes = {"Object": scene_of(Node3D.new(), "extends Node3D")}
	await others[0].spawned
	await process_frame
	var game = session.get_game()
	var waiting = game.check.call(game.default)
	session.free()
	session = TickwireSession.new()
	await game.despawned
	await until(func(): return waiting.is_done and others[0].get_child_count() == 0)
	expect([game.exists(), others[0].session, others[1].session], [false, null, null])
	others.map(func(node): node.queue_free())
	return true


func a_script_on_a_node_may_have_any_callback_and_typed_variables():
	var callbacks = ["_process(_d)", "_ready()", "_enter_tree()", "_exit_tree()"]
	var body = "".join(callbacks.map(func(it): return "\nfunc %s: pass" % it))
	var own = scene_of(TickwireSession.new(), "extends TickwireSession" + body).instantiate()
	var spawner = scene_of(TickwireSpawner.new(), "extends TickwireSpawner" + body).instantiate()
	var typed = "extends Node\nvar default: Dictionary[String, Variant]\nvar id: Vector2"
	spawner.scenes = {"Session": scene_of(Node.new(), typed)}
	own.add_child(spawner)
	session.add_child(own)
	own.play_offline()
	var node = await spawner.spawned
	expect_error("the scene for Session declares `id` as VECTOR2, and that field is INT")
	var game = own.get_game()
	expect([node.default.fives, game.default.is_read_only(), game.check], [-35, true, game.check])
	return true


func a_panic_ends_only_the_session():
	var me = session.get_mine("Object")
	session.get_game().crash.call()
	expect(await session.server_disconnected, "the game panicked")
	await process_frame
	expect_error("as asked")
	expect([me.exists(), session.is_joined()], [false, false])
	session.play_offline()
	await session.connected_to_server
	return true


func a_guest_joins_a_host_and_a_bad_address_fails():
	var guest = TickwireSession.new()
	session.add_child(guest)
	guest.join("not an address")
	expect("not an address" in await guest.connection_failed, true)
	expect(session.host("127.0.0.1:0"), OK)
	guest.join(session.get_invite())
	await guest.connected_to_server
	expect(guest.get_peers(), PackedInt64Array([1, 2]))
	guest.leave()
	expect(await session.peer_disconnected, 2)
	return true
