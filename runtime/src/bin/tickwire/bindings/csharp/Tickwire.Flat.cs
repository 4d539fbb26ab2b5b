// Written by `tickwire bindings`. Do not edit it.
// The bytes in which values cross to and from a game's library. Every platform that it runs on is little-endian.
#nullable enable

namespace Tickwire
{
    // Inside the namespace, these win over a project's own global types of the same names.
    using System;
    using System.Runtime.InteropServices;
    using System.Text;
    using BigInteger = System.Numerics.BigInteger;
#if UNITY_5_3_OR_NEWER
    using UnityEngine;
#else
    using System.Numerics;
#endif

    /// <summary>Reads each value over its old one, and allocates only for one that does not fit there.</summary>
    internal sealed class Reader
    {
        private byte[] bytes = new byte[1024];
        private char[] letters = new char[64];

        public int Position { get; set; }
        public int Size { get; private set; }

        public void Load(Native.Bytes source)
        {
            (Position, Size) = (0, checked((int)source.Size));
            if (Size > bytes.Length)
            {
                bytes = new byte[2 * Size];
            }
            Marshal.Copy(source.Data, bytes, 0, Size);
        }

        public static void Resize<T>(ref T[] array, int count)
        {
            if (array?.Length != count)
            {
                array = count == 0 ? Array.Empty<T>() : new T[count];
            }
        }

        public bool Flag() => Take(1)[0] != 0;
        public int Count() => BitConverter.ToInt32(Take(4));
        public EntityId Id() => new EntityId(BitConverter.ToUInt16(Take(2)), (uint)Count(), (uint)Count());
        public string Text() => Encoding.UTF8.GetString(Take(Count()));

        public void Read(ref bool value) => value = Flag();
        public void Read(ref InputButton value) => value = new InputButton(Take(1)[0]);
        public void Read(ref byte value) => value = Take(1)[0];
        public void Read(ref sbyte value) => value = unchecked((sbyte)Take(1)[0]);
        public void Read(ref ushort value) => value = BitConverter.ToUInt16(Take(2));
        public void Read(ref uint value) => value = BitConverter.ToUInt32(Take(4));
        public void Read(ref ulong value) => value = BitConverter.ToUInt64(Take(8));
        public void Read(ref short value) => value = BitConverter.ToInt16(Take(2));
        public void Read(ref int value) => value = BitConverter.ToInt32(Take(4));
        public void Read(ref long value) => value = BitConverter.ToInt64(Take(8));
        public void Read(ref float value) => value = BitConverter.ToSingle(Take(4));
        public void Read(ref double value) => value = BitConverter.ToDouble(Take(8));
        public void Read(ref BigInteger value, bool isUnsigned) => value = new BigInteger(Take(16), isUnsigned);
        public void Read(ref EntityId value) => value = Id();
        public void Read(ref Vector2 value) => value = new Vector2(Float(), Float());
        public void Read(ref Vector3 value) => value = new Vector3(Float(), Float(), Float());
        public void Read(ref Vector4 value) => value = new Vector4(Float(), Float(), Float(), Float());
        public void Read(ref Quaternion value) => value = new Quaternion(Float(), Float(), Float(), Float());

        public void Read(ref byte[] value)
        {
            Resize(ref value, Count());
            Take(value.Length).CopyTo(value);
        }

        public void Read(ref string? value)
        {
            var encoded = Take(Count());
            if (encoded.Length > letters.Length)
            {
                letters = new char[2 * encoded.Length];
            }
            ReadOnlySpan<char> text = letters.AsSpan(0, Encoding.UTF8.GetChars(encoded, letters));
            if (value == null || !text.SequenceEqual(value.AsSpan()))
            {
                value = text.ToString();
            }
        }

        private float Float() => BitConverter.ToSingle(Take(4));

        private ReadOnlySpan<byte> Take(int size)
        {
            Position += size;
            return bytes.AsSpan(Position - size, size);
        }
    }

    /// <summary>Takes a null text or list as an empty one, so that a struct's default can be sent.</summary>
    internal sealed class Writer
    {
        /// <summary>Deeper than any game allows. An object that holds itself would otherwise overflow the stack.</summary>
        private const int MaxDepth = 256;

        private byte[] bytes = new byte[256];
        private int size;
        private int depth;

        public byte[] Bytes => bytes;
        public UIntPtr Size => (UIntPtr)size;

        public void Clear() => (size, depth) = (0, 0);

        public static T[] Exactly<T>(T[]? array, int count) => array == null || array.Length == count
            ? array ?? new T[count]
            : throw new TickwireException(ErrorCode.BadValue, $"an array has {array.Length} elements, and needs {count}");

        public T[] Counted<T>(T[]? list)
        {
            Write(list?.Length ?? 0);
            return list ?? Array.Empty<T>();
        }

        public void Enter(object? value)
        {
            if (value == null || ++depth > MaxDepth)
            {
                throw new TickwireException(ErrorCode.BadValue, "a value is null, or holds itself");
            }
        }

        public void Leave() => depth--;

        public void Write(bool value) => Write((byte)(value ? 1 : 0));
        public void Write(InputButton value) => Write(value.Bits);
        public void Write(byte value) => Put(1)[0] = value;
        public void Write(sbyte value) => Write(unchecked((byte)value));
        public void Write(ushort value) => _ = BitConverter.TryWriteBytes(Put(2), value);
        public void Write(uint value) => _ = BitConverter.TryWriteBytes(Put(4), value);
        public void Write(ulong value) => _ = BitConverter.TryWriteBytes(Put(8), value);
        public void Write(short value) => _ = BitConverter.TryWriteBytes(Put(2), value);
        public void Write(int value) => _ = BitConverter.TryWriteBytes(Put(4), value);
        public void Write(long value) => _ = BitConverter.TryWriteBytes(Put(8), value);
        public void Write(float value) => _ = BitConverter.TryWriteBytes(Put(4), value);
        public void Write(double value) => _ = BitConverter.TryWriteBytes(Put(8), value);
        public void Write(byte[]? value) => Counted(value).CopyTo(Put(value?.Length ?? 0));
#if UNITY_5_3_OR_NEWER
        public void Write(Vector2 value) => Floats(2, value.x, value.y);
        public void Write(Vector3 value) => Floats(3, value.x, value.y, value.z);
        public void Write(Vector4 value) => Floats(4, value.x, value.y, value.z, value.w);
        public void Write(Quaternion value) => Floats(4, value.x, value.y, value.z, value.w);
#else
        public void Write(Vector2 value) => Floats(2, value.X, value.Y);
        public void Write(Vector3 value) => Floats(3, value.X, value.Y, value.Z);
        public void Write(Vector4 value) => Floats(4, value.X, value.Y, value.Z, value.W);
        public void Write(Quaternion value) => Floats(4, value.X, value.Y, value.Z, value.W);
#endif

        public void Write(EntityId value)
        {
            Write((ushort)value.Kind);
            Write(value.Index);
            Write(value.Generation);
        }

        public void Write(string? value)
        {
            int count = Encoding.UTF8.GetByteCount(value ??= "");
            Write(count);
            _ = Encoding.UTF8.GetBytes(value.AsSpan(), Put(count));
        }

        public void Write(BigInteger value, bool isUnsigned)
        {
            var place = Put(16);
            place.Fill(value.Sign < 0 ? byte.MaxValue : byte.MinValue);
            if ((isUnsigned && value.Sign < 0) || !value.TryWriteBytes(place, out _, isUnsigned))
            {
                throw new TickwireException(ErrorCode.BadValue, $"{value} does not fit its 128 bits");
            }
        }

        private void Floats(int count, float x, float y, float z = 0, float w = 0)
        {
            ReadOnlySpan<float> all = stackalloc float[] { x, y, z, w };
            MemoryMarshal.AsBytes(all[..count]).CopyTo(Put(4 * count));
        }

        private Span<byte> Put(int count)
        {
            size += count;
            if (size > bytes.Length)
            {
                Array.Resize(ref bytes, 2 * size);
            }
            return bytes.AsSpan(size - count, count);
        }
    }
}
