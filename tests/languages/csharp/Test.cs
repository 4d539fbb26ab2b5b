// Plays the awkward game through its C# bindings, in virtual time.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Threading.Tasks;
using Tickwire;
using Tickwire.Bindings;
using Avatar = Tickwire.Bindings.Object;
using StackTrace = System.Diagnostics.StackTrace;

internal static class Test
{
    private static Session session = null!;
    private static double seconds;

    private static Session_ Game => session.Game!;

    private static void Main()
    {
        Action[] cases =
        {
            EveryTypeCrossesInBothDirections, NamesThatCollideAreApart, MistakesThrow, TheOwnerWritesAndPredicts,
            AFrameAllocatesNothing, AHandlerThatThrowsCostsNoOtherEvent, APanicThrows,
        };
        foreach (var run in cases)
        {
            using (session = Session.Offline())
            {
                seconds = 0;
                Until(() => session.Mine<Avatar>() != null);
                run();
            }
        }
    }

    private static void Expect(bool holds)
    {
        if (!holds)
        {
            throw new InvalidOperationException($"failed at {new StackTrace(1, true)}");
        }
    }

    private static T Throws<T>(Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            return error;
        }
        throw new InvalidOperationException($"no {typeof(T)} at {new StackTrace(1, true)}");
    }

    private static void Step() => session.UpdateAt(seconds += 1.0 / 60);

    private static void Until(Func<bool> isDone)
    {
        for (int frame = 0; !isDone(); frame++)
        {
            Expect(frame < 600);
            Step();
        }
    }

    private static T Await<T>(Task<T> reply)
    {
        Until(() => reply.IsCompleted);
        return reply.GetAwaiter().GetResult();
    }

    private static void ExpectSample(Everything all)
    {
        Expect(all.Bool && all.Button.IsHeld && all.Small == (255, -128, 65535, -32768, uint.MaxValue, int.MinValue));
        Expect(all.Long == long.MinValue && all.Unsigned == ulong.MaxValue && all.Huge == (BigInteger.Pow(2, 128) - 2, -2));
        Expect(all.Char == 0x1F980 && all.String == "\uFEFFé\"🦀" && all.Null == null);
        Expect(all.Ranged == new Vector3(0.25f, -8, 8) && all.Fine == 999999999.75 && all.Fives == -35 && all.Rotation.IsIdentity);
        Expect(all.Vectors.Item2.X == -1 && all.Vectors.Item3.Y == 0.2 && all.Vectors.Item4[8] == 1);
        Expect(all.Maybe[0] == null && all.Maybe[1]!.Value.Item1 == null && all.Maybe[2]!.Value.Item1 == 7);
        Expect(all.Map[1].Key == "b" && all.Map[1].Value!.Tree_ == 9 && all.Tree.Next!.Tree_ == 2);
        Expect(all.Switch == Switch.Switch && all.Orders[3].Order_.Item0.Move.Kind == Switch.Case && all.Result.Ok.Value == 12);
        Expect(session.Get<Avatar>(all.Any!.Value) == session.Mine<Avatar>() && all.Game == Game.Id && all.Peer == session.State.Peer);
    }

    private static void EveryTypeCrossesInBothDirections()
    {
        ExpectSample(Game.Default);
        var all = Game.Default;
        all.Set = new[] { 3, -1, 3 };
        all.Result = ResultScoreString.NewOk(new Score { Value = 12 });
        Expect(Await(Game.Check(all)).Length == 0);

        var heard = new List<(byte, Everything)>();
        session.Session_Delete += (game, number, value) => heard.Add((number, value));
        ExpectSample(Await(Game.Echo(7, all)));
        Expect(heard.Single().Item1 == 7 && Game.Class == 7);
        ExpectSample(heard[0].Item2);
    }

    private static void NamesThatCollideAreApart()
    {
        Game.StaticHeal(3);
        Until(() => Game.StaticPoints == 3);
        Expect(Game.StaticPointsChanged && !Game.ClassChanged && Game.StaticPoints_ + Game.Линия + Game.Id_ == 0);
        Step();
        Expect(!Game.StaticPointsChanged);
    }

    private static void MistakesThrow()
    {
        Expect(Throws<TickwireException>(() => session.SetInput(new Controls { Walk = new Vector2(float.NaN, 0) })).Code == ErrorCode.BadValue);
        var all = Game.Default;
        all.Tree = new Tree();
        all.Tree.Next = all.Tree;
        Expect(Throws<TickwireException>(() => Game.Check(all)).Code == ErrorCode.BadValue);

        session.SetLink(5);
        var waiting = Game.Check(Game.Default);
        var (game, despawns) = (Game, 0);
        session.Despawned += _ => despawns++;
        session.Changed += _ => session.Dispose();
        Until(() => !game.Exists);
        Expect(despawns == 3 && session.View<Mover>().Count == 0);
        Expect(Throws<NoReplyException>(() => Await(waiting)).Why == NoReply.LinkLost);
        Expect(Throws<TickwireException>(Step).Code == ErrorCode.BadHandle);
    }

    private static void TheOwnerWritesAndPredicts()
    {
        var me = session.Mine<Avatar>()!;
        Expect(session.View<Mover>().Single().Parent == me);
        session.SetLink(0.2);
        Until(() => seconds > 5);
        session.SetInput(new Controls { Walk = Vector2.UnitX, Fire = InputButton.Tapped });
        Until(() => session.View<Bolt>().Count == 1);
        var (bolt, provisional) = (session.View<Bolt>()[0], session.View<Bolt>()[0].Id);
        Until(() => bolt.Id != provisional);
        Expect(session.Get<Bolt>(provisional) == bolt && session.View<Bolt>().Count == 1 && me.BodyPosition.X > 0.15);

        bool wasTold = false;
        session.ObjectThen += entity => wasTold = entity == me && me.Exists;
        me.SetYaw(2.5f);
        session.Teleport(me);
        Expect(Throws<TickwireException>(() => session.Teleport(Game)).Code == ErrorCode.Refused);
        var (first, second) = (me.Finalize_(), me.Finalize_());
        Expect(Await(first) == 2.5f && Throws<NoReplyException>(() => Await(second)).Why == NoReply.Gone);
        Until(() => !me.Exists);
        Expect(wasTold && session.View<Mover>().Count == 0 && session.Get<Entity>(me.Id) == null);
    }

    private static void AFrameAllocatesNothing()
    {
        Game.Swarm(200);
        int changes = 0;
        session.Changed += _ => changes++;
        float Frames()
        {
            float sum = 0;
            for (int frame = 0; frame < 60; frame++)
            {
                session.SetInput(new Controls { Walk = Vector2.UnitX });
                Step();
                foreach (var mover in session.View<Mover>())
                {
                    sum += mover.BodyPosition.Y + mover.Label.Item1.Length;
                }
            }
            return sum;
        }
        Frames();
        changes = 0;
        long before = GC.GetAllocatedBytesForCurrentThread();
        float drawn = Frames();
        Expect(GC.GetAllocatedBytesForCurrentThread() == before && drawn > 0 && changes > 200 * 50);
    }

    private static void AHandlerThatThrowsCostsNoOtherEvent()
    {
        int spawns = 0;
        session.Spawned += _ => (++spawns == 1 ? Step : (Action)(() => { }))();
        Game.Swarm(3);
        Throws<InvalidOperationException>(() => Until(() => spawns > 0));
        Expect(spawns == 3 && session.View<Mover>().Count == 4);
        Step();
    }

    private static void APanicThrows()
    {
        Game.Crash();
        var waiting = Game.Check(Game.Default);
        var error = Throws<TickwireException>(() => Until(() => false));
        Expect(error.Code == ErrorCode.Panicked && error.Message == "the game panicked: as asked" && waiting.IsFaulted);
    }
}
