// Written by `tickwire bindings`. Do not edit it.
// What the sessions of every game share.
#nullable enable

namespace Tickwire
{
    // Inside the namespace, these win over a project's own global types of the same names.
    using System;
    using System.Collections.Generic;
    using System.Runtime.ExceptionServices;
    using System.Runtime.InteropServices;
    using System.Threading.Tasks;

    /// <summary>
    /// A running game. On each frame, from one thread: set the input, <see cref="Update"/>, and draw the
    /// <see cref="View{T}"/>. Events are raised inside the update, when every entity has its new values.
    /// </summary>
    public abstract class SessionBase : IDisposable
    {
        private readonly Reader reader = new Reader();
        private readonly Writer writer = new Writer();
        /// <summary>By id, and by the provisional id of each confirmed spawn.</summary>
        private readonly Dictionary<EntityId, Entity> entities = new Dictionary<EntityId, Entity>();
        /// <summary>By kind: an array of that type, and how much of it is in use.</summary>
        private readonly Entity[][] views;
        private readonly int[] counts;
        private readonly Dictionary<Type, int> kinds = new Dictionary<Type, int>();
        private readonly Dictionary<uint, Action<NoReply?>> requests = new Dictionary<uint, Action<NoReply?>>();
        private uint handle;
        private bool isUpdating;

        private protected SessionBase(Native.Start start, Options? options, string[] description, Entity[][] views)
        {
            (this.views, counts) = (views, new int[views.Length]);
            Array.ForEach(views, view => kinds.Add(view.GetType(), kinds.Count));
            handle = Native.Open(start, options, description);
        }

        // Unity reloads its scripts without disposing of anything.
        ~SessionBase()
        {
            if (handle != 0)
            {
                _ = Native.tickwire_close(handle);
            }
        }

        public event Action<Entity>? Spawned;
        /// <summary>An entity has another value in a field, or another owner or parent.</summary>
        public event Action<Entity>? Changed;
        public event Action<Entity>? Despawned;
        /// <summary>An authored entity is no longer relevant to this client, and stays as it is.</summary>
        public event Action<Entity>? Frozen;
        /// <summary>It is up to date again.</summary>
        public event Action<Entity>? Thawed;
        public event Action? Joined;
        /// <summary>The player was refused, or is no longer connected. It has the reason.</summary>
        public event Action<string>? Disconnected;
        public event Action? Resuming;
        public event Action? Resumed;
        public event Action<uint>? PeerJoined;
        public event Action<uint>? PeerLeft;
        /// <summary>On a host: a peer's link has dropped, and its place is being kept.</summary>
        public event Action<uint>? PeerAway;
        public event Action<uint>? PeerResumed;
        /// <summary>The relay has given this host a lobby. It has the code.</summary>
        public event Action<string>? LobbyOpened;
        public event Action<string>? LobbyClosed;
        public event Action<string>? LayerLoaded;
        public event Action<string>? LayerUnloaded;
        /// <summary>The game did something that was refused or corrected. With no handler, it is logged.</summary>
        public event Action<string>? Warning;

        public State State
        {
            get
            {
                Native.Check(Native.tickwire_get_state(handle, out var state));
                return state;
            }
        }

        /// <summary>What others can join a host by. It is empty while there is nothing.</summary>
        public string Invite
        {
            get
            {
                Native.Check(Native.tickwire_invite(handle, out var invite));
                return Marshal.PtrToStringUTF8(invite.Data) ?? "";
            }
        }

        internal long Updates { get; private set; }

        /// <summary>Every entity of a type, in no order, until the next update.</summary>
        public ArraySegment<T> View<T>() where T : Entity => kinds.TryGetValue(typeof(T[]), out int kind)
            ? new ArraySegment<T>((T[])views[kind], 0, counts[kind])
            : throw new ArgumentException($"{typeof(T)} is not one of the game's entity types");

        /// <summary>An entity of this type that the player owns.</summary>
        public T? Mine<T>() where T : Entity
        {
            foreach (var entity in View<T>())
            {
                if (entity.IsMine)
                {
                    return entity;
                }
            }
            return null;
        }

        /// <summary>An entity, if it is in the view and is a <typeparamref name="T"/>.</summary>
        public T? Get<T>(EntityId id) where T : Entity => entities.TryGetValue(id, out var entity) ? entity as T : null;

        /// <summary>
        /// Receives, runs the ticks that are due, sends, and raises the events. If a handler throws, the later events
        /// are still raised, and then this throws.
        /// </summary>
        public void Update() => Run(null);

        /// <summary>The same on your own clock, which must run at real speed while others are connected.</summary>
        public void UpdateAt(double seconds) => Run(seconds);

        /// <summary>Simulates a worse link from now on. The times are in seconds, and the loss is a share from 0 to 1.</summary>
        public void SetLink(double roundTrip, double jitter = 0, double loss = 0) =>
            Native.Check(Native.tickwire_set_link(handle, roundTrip, jitter, loss));

        /// <summary>Says that what has just been written into an entity is a jump, which others should not interpolate.</summary>
        public void Teleport(Entity entity) => Native.Check(Native.tickwire_teleport(handle, entity.Id));

        /// <summary>Ends the session. The next update reports that, and the despawns.</summary>
        public void Leave() => Native.Check(Native.tickwire_leave(handle));

        /// <summary>Leaves, and frees the session. Its entities despawn, and the calls that still wait fail as <see cref="NoReply.LinkLost"/>.</summary>
        public void Dispose()
        {
            GC.SuppressFinalize(this);
            if (handle != 0)
            {
                _ = Native.tickwire_close(handle);
                handle = 0;
                var waiting = new List<Action<NoReply?>>(requests.Values);
                requests.Clear();
                waiting.ForEach(end => end(NoReply.LinkLost));
                for (int kind = views.Length - 1; kind >= 0; kind--)
                {
                    while (counts[kind] > 0)
                    {
                        Despawn(views[kind][counts[kind] - 1]);
                    }
                }
            }
        }

        /// <summary>The writer for the next input, field or call.</summary>
        internal Writer Begin()
        {
            writer.Clear();
            return writer;
        }

        internal void SetField(Entity entity, int field) =>
            Native.Check(Native.tickwire_set_field(handle, entity.Id, field, writer.Bytes, writer.Size));

        internal uint Call(Entity entity, int call)
        {
            Native.Check(Native.tickwire_call(handle, entity.Id, call, writer.Bytes, writer.Size, out uint request));
            return request;
        }

        internal Task<T> Request<T>(Entity entity, int call, Func<Reader, T> read)
        {
            var reply = new TaskCompletionSource<T>();
            requests[Call(entity, call)] = failure =>
                _ = failure is NoReply why ? reply.TrySetException(new NoReplyException(why)) : reply.TrySetResult(read(reader));
            return reply.Task;
        }

        private protected void SendInput() => Native.Check(Native.tickwire_set_input(handle, writer.Bytes, writer.Size));

        private protected abstract Entity Create(int kind);

        private protected abstract void Hear(int kind, int call, Entity? entity, Reader reader);

        private void Run(double? seconds)
        {
            if (isUpdating)
            {
                throw new InvalidOperationException("a handler cannot update its session");
            }
            try
            {
                Native.Check(seconds is double now ? Native.tickwire_update_at(handle, now) : Native.tickwire_update(handle));
            }
            catch (TickwireException error) when (error.Code == ErrorCode.Panicked)
            {
                Dispose();
                throw;
            }
            Native.Check(Native.tickwire_events(handle, out var events));
            reader.Load(events);
            Updates++;
            for (int next = 0; next < reader.Size;)
            {
                Apply(Record.At(reader, ref next));
            }
            List<Exception>? errors = null;
            isUpdating = true;
            // A handler may dispose of the session.
            for (int next = 0; next < reader.Size && handle != 0;)
            {
                try
                {
                    Raise(Record.At(reader, ref next));
                }
                catch (Exception error)
                {
                    (errors ??= new List<Exception>()).Add(error);
                }
            }
            isUpdating = false;
            if (errors != null)
            {
                ExceptionDispatchInfo.Throw(errors.Count == 1 ? errors[0] : new AggregateException(errors));
            }
        }

        private void Apply(Record record)
        {
            if (record.Type == Native.EventType.Confirmed && Get<Entity>(reader.Id()) is Entity confirmed)
            {
                (confirmed.Alias, confirmed.Id) = (confirmed.Id, record.Id);
                entities[record.Id] = confirmed;
            }
            else if (record.Type is Native.EventType.Spawned or Native.EventType.Changed)
            {
                var entity = Get<Entity>(record.Id) ?? Add(record.Id);
                (entity.Owner, entity.IsMine, entity.Parent) = ((uint)reader.Count(), reader.Flag(), Get<Entity>(reader.Id()));
                // The fields' positions come first, and then their values.
                int count = reader.Count(), positions = reader.Position, values = positions + (4 * count);
                for (int i = 0; i < count; i++)
                {
                    reader.Position = positions + (4 * i);
                    int field = reader.Count();
                    reader.Position = values;
                    entity.ReadField(reader, field);
                    (entity.ChangedOn[field], values) = (Updates, reader.Position);
                }
            }
        }

        private void Raise(Record record)
        {
            var entity = Get<Entity>(record.Id);
            switch (record.Type)
            {
                case Native.EventType.Spawned: Spawned?.Invoke(entity!); break;
                case Native.EventType.Changed: Changed?.Invoke(entity!); break;
                case Native.EventType.Despawned: Despawn(entity!); break;
                case Native.EventType.Call: Hear((int)record.Id.Kind, record.Index, entity, reader); break;
                case Native.EventType.Reply when requests.Remove(record.Number, out var end): end(null); break;
                case Native.EventType.NoReply when requests.Remove(record.Number, out var end): end((NoReply)reader.Count()); break;
                case Native.EventType.Joined: Joined?.Invoke(); break;
                case Native.EventType.Disconnected: Disconnected?.Invoke(reader.Text()); break;
                case Native.EventType.Resuming: Resuming?.Invoke(); break;
                case Native.EventType.Resumed: Resumed?.Invoke(); break;
                case Native.EventType.PeerJoined: PeerJoined?.Invoke(record.Number); break;
                case Native.EventType.PeerLeft: PeerLeft?.Invoke(record.Number); break;
                case Native.EventType.LobbyOpened: LobbyOpened?.Invoke(reader.Text()); break;
                case Native.EventType.LobbyClosed: LobbyClosed?.Invoke(reader.Text()); break;
                case Native.EventType.LayerLoaded: LayerLoaded?.Invoke(reader.Text()); break;
                case Native.EventType.LayerUnloaded: LayerUnloaded?.Invoke(reader.Text()); break;
                case Native.EventType.Warning: (Warning ?? Log)(reader.Text()); break;
                case Native.EventType.Frozen when entity != null: Frozen?.Invoke(entity); break;
                case Native.EventType.Thawed when entity != null: Thawed?.Invoke(entity); break;
                case Native.EventType.PeerAway: PeerAway?.Invoke(record.Number); break;
                case Native.EventType.PeerResumed: PeerResumed?.Invoke(record.Number); break;
                default: break;
            }
        }

#if UNITY_5_3_OR_NEWER
        private static void Log(string warning) => UnityEngine.Debug.LogWarning(warning);
#else
        private static void Log(string warning) => Console.Error.WriteLine(warning);
#endif

        private Entity Add(EntityId id)
        {
            int kind = (int)id.Kind;
            var entity = Create(kind);
            (entity.Id, entity.Link, entity.Exists, entity.Slot) = (id, this, true, counts[kind]++);
            if (entity.Slot == views[kind].Length)
            {
                var larger = (Entity[])Array.CreateInstance(entity.GetType(), 2 * entity.Slot);
                views[kind].CopyTo(larger, 0);
                views[kind] = larger;
            }
            return entities[id] = views[kind][entity.Slot] = entity;
        }

        private void Despawn(Entity entity)
        {
            var (view, end) = (views[entity.Id.Kind], --counts[entity.Id.Kind]);
            (view[entity.Slot] = view[end]).Slot = entity.Slot;
            view[end] = null!;
            _ = entities.Remove(entity.Id);
            _ = entities.Remove(entity.Alias);
            entity.Exists = false;
            Despawned?.Invoke(entity);
        }

        /// <summary>The start of one of an update's events.</summary>
        private struct Record
        {
            public Native.EventType Type;
            public EntityId Id;
            public int Index;
            public uint Number;

            /// <summary>Leaves the reader at its data, and moves <paramref name="next"/> past that.</summary>
            public static Record At(Reader reader, ref int next)
            {
                reader.Position = next;
                var record = new Record { Type = (Native.EventType)reader.Count(), Id = reader.Id(), Index = reader.Count(), Number = (uint)reader.Count() };
                next = reader.Count() + reader.Position;
                return record;
            }
        }
    }
}
