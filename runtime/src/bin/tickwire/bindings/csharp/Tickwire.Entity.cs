// Written by `tickwire bindings`. Do not edit it.
// What the entities of every game share.
#nullable enable

namespace Tickwire
{
    // Inside the namespace, these win over a project's own global types of the same names.
    using System;
    using System.Runtime.InteropServices;

    /// <summary>Names an entity. The default names nothing.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct EntityId : IEquatable<EntityId>
    {
        internal readonly uint Kind;
        internal readonly uint Index;
        internal readonly uint Generation;

        internal EntityId(uint kind, uint index, uint generation) => (Kind, Index, Generation) = (kind, index, generation);

        public static bool operator ==(EntityId a, EntityId b) => a.Equals(b);
        public static bool operator !=(EntityId a, EntityId b) => !a.Equals(b);
        public bool Equals(EntityId other) => Kind == other.Kind && Index == other.Index && Generation == other.Generation;
        public override bool Equals(object? obj) => obj is EntityId other && Equals(other);
        public override int GetHashCode() => unchecked((int)((((Generation * 31) + Kind) * 1_000_003) + Index));
        public override string ToString() => $"{Kind}#{Index}v{Generation}";
    }

    /// <summary>A button in an input. Give it a <c>bool</c>, and the session works out when it was pressed.</summary>
    public readonly struct InputButton
    {
        internal readonly byte Bits;

        internal InputButton(byte bits) => Bits = bits;

        /// <summary>A press that is already over.</summary>
        public static InputButton Tapped => new InputButton(2);
        public bool IsHeld => (Bits & 1) != 0;
        public bool WasPressed => (Bits & 2) != 0;

        public static implicit operator InputButton(bool isHeld) => new InputButton((byte)(isHeld ? 1 : 0));
    }

    /// <summary>
    /// An entity as it should be drawn now. One object stands for it from its spawn to its despawn. An update
    /// writes over the arrays in its fields, so copy one to keep it.
    /// </summary>
    public abstract class Entity
    {
        private protected Entity(int fields) => ChangedOn = new long[fields];

        /// <summary>It changes when a predicted spawn is confirmed. The old one still finds it.</summary>
        public EntityId Id { get; internal set; }
        /// <summary>The peer that owns it, or 0 for the server.</summary>
        public uint Owner { get; internal set; }
        public bool IsMine { get; internal set; }
        public Entity? Parent { get; internal set; }
        /// <summary>False once it has left the view. Its fields keep their last values.</summary>
        public bool Exists { get; internal set; }

        internal SessionBase Link { get; set; } = null!;
        internal EntityId Alias { get; set; }
        /// <summary>Its place in the view of its type.</summary>
        internal int Slot { get; set; }
        /// <summary>For each field, the number of the last update that changed it.</summary>
        internal long[] ChangedOn { get; }

        internal abstract void ReadField(Reader reader, int field);

        private protected bool HasChanged(int field) => ChangedOn[field] == Link.Updates;
    }
}
