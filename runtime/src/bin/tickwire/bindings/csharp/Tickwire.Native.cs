// Written by `tickwire bindings`. Do not edit it.
// Tickwire's C ABI, as tickwire.h describes it.
#nullable enable

namespace Tickwire
{
    // Inside the namespace, these win over a project's own global types of the same names.
    using System;
    using System.Runtime.InteropServices;

    /// <summary>Why the game's library did not do what was asked.</summary>
    public enum ErrorCode { Ok, Null, BadHandle, BadIndex, BadValue, Absent, Refused, Stale, CannotStart, NoMemory, Panicked }

    /// <summary>Why a call has no reply.</summary>
    public enum NoReply { Refused, Gone, Failed, LinkLost, TooMany, NotSent }

    /// <summary>Where a session stands.</summary>
    public enum Status { Connecting, Joined, Resuming, Refused, Disconnected }

    /// <summary>The game's library did not do what was asked.</summary>
    public sealed class TickwireException : Exception
    {
        internal TickwireException(ErrorCode code, string message) : base(message) => Code = code;

        public ErrorCode Code { get; }
    }

    /// <summary>A call has no reply.</summary>
    public sealed class NoReplyException : Exception
    {
        internal NoReplyException(NoReply why) : base($"the call has no reply: {why}") => Why = why;

        public NoReply Why { get; }
    }

    /// <summary>How to start a session. What is null keeps the game's own setting.</summary>
    public sealed class Options
    {
        /// <summary>The address for a host to listen on.</summary>
        public string? Address { get; set; }
        /// <summary>The relay through which to host, or to find a lobby code.</summary>
        public string? Relay { get; set; }
        /// <summary>Who the player says that they are.</summary>
        public string? Claim { get; set; }
        /// <summary>The token that proves it.</summary>
        public string? Token { get; set; }

        internal Options WithAddress(string address) => new Options { Address = address, Relay = Relay, Claim = Claim, Token = Token };
    }

    /// <summary>A session's status, clock and connection. Times are in seconds.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct State
    {
        public ulong Tick { get; }
        public double ServerTime { get; }
        public ulong BytesSent { get; }
        public ulong BytesReceived { get; }
        /// <summary>How many times the server has disagreed with a prediction.</summary>
        public ulong Corrections { get; }
        public Status Status { get; }
        /// <summary>The player's peer id, or 0 until the server has admitted them.</summary>
        public uint Peer { get; }
        public float RoundTrip { get; }
        /// <summary>The share of the server's datagrams that were lost in the last second.</summary>
        public float Loss { get; }
    }

    internal static class Native
    {
        private const uint AbiVersion = 1;

        public enum EventType
        {
            Confirmed, Spawned, Changed, Despawned, Call, Reply, NoReply, Joined, Disconnected, Resuming, Resumed,
            PeerJoined, PeerLeft, LobbyOpened, LobbyClosed, LayerLoaded, LayerUnloaded, Warning, Frozen, Thawed, PeerAway, PeerResumed,
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Bytes
        {
            public IntPtr Data;
            public UIntPtr Size;
        }

        /// <summary>A <c>tickwire_options</c> is four pointers.</summary>
        public delegate ErrorCode Start(IntPtr[] options, out uint session);

        public static void Check(ErrorCode code)
        {
            if (code != ErrorCode.Ok)
            {
                throw new TickwireException(code, Marshal.PtrToStringUTF8(tickwire_error()) ?? "");
            }
        }

        public static uint Open(Start start, Options? options, string[] description)
        {
            string?[] texts = { options?.Address, options?.Relay, options?.Claim, options?.Token, string.Join("\n", description) + "\n" };
            if (Array.Exists(texts, text => text != null && text.Contains('\0')))
            {
                throw new TickwireException(ErrorCode.BadValue, "an option holds a zero character");
            }
            var pointers = Array.ConvertAll(texts, Marshal.StringToCoTaskMemUTF8);
            try
            {
                Check(tickwire_check(AbiVersion, pointers[4]));
                Check(start(pointers, out uint session));
                return session;
            }
            finally
            {
                Array.ForEach(pointers, Marshal.FreeCoTaskMem);
            }
        }

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern IntPtr tickwire_error();

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_check(uint abiVersion, IntPtr description);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_join(IntPtr[] options, out uint session);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_host(IntPtr[] options, out uint session);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_offline(IntPtr[] options, out uint session);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_leave(uint session);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_close(uint session);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_update(uint session);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_update_at(uint session, double seconds);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_events(uint session, out Bytes events);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_set_input(uint session, byte[] data, UIntPtr size);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_set_field(uint session, in EntityId id, int field, byte[] data, UIntPtr size);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_call(uint session, in EntityId id, int call, byte[] data, UIntPtr size, out uint request);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_teleport(uint session, in EntityId id);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_get_state(uint session, out State state);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_invite(uint session, out Bytes invite);

        [DllImport(Library.Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern ErrorCode tickwire_set_link(uint session, double roundTrip, double jitter, double loss);
    }
}
