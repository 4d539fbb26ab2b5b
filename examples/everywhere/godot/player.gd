extends Polygon2D
## The spawner moves this node, and keeps these three variables up to date.

var entity: TickwireEntity
var nickname: String
var score: int

@onready var label: Label = $Label


func _ready() -> void:
	color = Color(0.4, 0.75, 1.0) if entity.is_mine() else Color(1.0, 0.45, 0.4)


func _process(_delta: float) -> void:
	label.text = "%s %d" % [nickname, score]


## The server's call of this name.
func waved() -> void:
	scale = Vector2(1.8, 1.8)
	create_tween().tween_property(self, "scale", Vector2.ONE, 0.5)
