extends Node2D
## `godot -- [ADDRESS [OTHERS]]` joins, or else hosts. Given a number of others to wait for, it is
## a bot. Otherwise the arrow keys walk, and the space bar waves.

const Bot := preload("res://bot.gd")

@onready var session: TickwireSession = $Session
@onready var notice: Label = $Hud/Notice


func _ready() -> void:
	session.entity_spawned.connect(introduce)
	session.connection_failed.connect(notice.set_text)
	session.server_disconnected.connect(notice.set_text)
	var arguments := OS.get_cmdline_user_args()
	if arguments.size() > 1:
		add_child(Bot.new(session, notice, arguments[1].to_int()))
	else:
		session.updating.connect(steer)
	if arguments.is_empty():
		session.host()
	else:
		session.join(arguments[0])


func steer() -> void:
	session.set_input({walk = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")})
	var me := session.get_mine("Player")
	if me and Input.is_action_just_pressed("ui_select"):
		me.wave.call()


func introduce(entity: TickwireEntity) -> void:
	if entity.is_mine():
		notice.text = str(await entity.introduce.call("godot").completed)
