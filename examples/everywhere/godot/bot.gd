extends Node
## Walks in circles, and says in a line of JSON what has worked so far, whenever that changes.

const Player := preload("res://player.gd")

var session: TickwireSession
var notice: Label
var wanted: int
## Where each player's node was first, and those that have moved since.
var starts: Dictionary[Player, Vector2] = {}
var movers: Dictionary[TickwireEntity, bool] = {}
var last_line: String


func _init(of: TickwireSession, greeting: Label, others: int) -> void:
	session = of
	notice = greeting
	wanted = others
	Engine.max_fps = 60


func _process(_delta: float) -> void:
	session.set_input({walk = Vector2.from_angle(Time.get_ticks_msec() / 500.0)})
	for node in get_parent().get_children():
		var player := node as Player
		if player and player.position.distance_to(starts.get_or_add(player, player.position)) > 20:
			movers[player.entity] = true
	var moved := session.get_mine("Player") in movers.keys()
	var report := {
		joined = session.is_joined(),
		moved = moved,
		saw_others = movers.size() - int(moved) >= wanted,
		reply = notice.text == "Welcome, godot!",
	}
	if JSON.stringify(report) != last_line:
		last_line = JSON.stringify(report)
		print(last_line)
