// `Client ADDRESS [OTHERS]` walks in circles. It says in a line of JSON what has worked so far, whenever that changes.

using System;
using System.Collections.Generic;
using System.Globalization;
using System.Numerics;
using System.Text.Json;
using System.Threading;
using Tickwire;
using Tickwire.Bindings;

int wanted = args.Length > 1 ? int.Parse(args[1], CultureInfo.InvariantCulture) : 1;
// Where each player was first, and those that have moved since.
var starts = new Dictionary<Player, Vector3>();
var movers = new HashSet<Player>();
string greeting = "", last = "";

using var session = Session.Join(args.Length > 0 ? args[0] : "localhost:7777");
session.Disconnected += Console.Error.WriteLine;
session.PlayerWaved += player => Console.Error.WriteLine($"{player?.Nickname} waves");
session.Spawned += async entity =>
{
    if (entity is Player { IsMine: true } me)
    {
        greeting = await me.Introduce("csharp");
    }
};

while (session.State.Status is not (Status.Refused or Status.Disconnected))
{
    float angle = 2 * (float)session.State.ServerTime;
    session.SetInput(new Controls { Walk = new Vector2(MathF.Cos(angle), MathF.Sin(angle)) });
    session.Update();
    foreach (var player in session.View<Player>())
    {
        starts.TryAdd(player, player.BodyPosition);
        if (Vector3.Distance(starts[player], player.BodyPosition) > 20)
        {
            movers.Add(player);
        }
    }

    bool moved = session.Mine<Player>() is Player mine && movers.Contains(mine);
    string line = JsonSerializer.Serialize(new
    {
        joined = session.State.Status == Status.Joined,
        moved,
        saw_others = movers.Count - (moved ? 1 : 0) >= wanted,
        reply = greeting == "Welcome, csharp!",
    });
    if (line != last)
    {
        Console.WriteLine(last = line);
    }
    Thread.Sleep(16);
}
return 1;
