// The members of Unity's types that the bindings use. It stands in for Unity only to compile against.

namespace UnityEngine
{
    public struct Vector2 { public float x, y; public Vector2(float x, float y) => (this.x, this.y) = (x, y); }
    public struct Vector3 { public float x, y, z; public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z); }
    public struct Vector4 { public float x, y, z, w; public Vector4(float x, float y, float z, float w) => (this.x, this.y, this.z, this.w) = (x, y, z, w); }
    public struct Quaternion { public float x, y, z, w; public Quaternion(float x, float y, float z, float w) => (this.x, this.y, this.z, this.w) = (x, y, z, w); }
    public static class Debug { public static void LogWarning(object message) => System.Console.WriteLine(message); }
}

// A Unity project's scripts have no namespace, and may have any name.
public class Action { }
public class Array { }
public class Vector3 { }
public enum Type { }
