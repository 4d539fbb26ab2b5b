//! Functions that give the same bits on every platform.
//!
//! `f32::sin` and its kin call the system's library, whose last bits vary. These are computed in
//! Rust, by the `libm` crate. Arithmetic, `sqrt`, `abs` and rounding are exact everywhere already.

use glam::Vec2;

macro_rules! portable {
    ($($name:ident($($argument:ident),*) = $libm:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        #[inline]
        pub fn $name($($argument: f32),*) -> f32 {
            libm::$libm($($argument),*)
        }
    )*};
}

portable! {
    sin(radians) = sinf, "The sine.";
    cos(radians) = cosf, "The cosine.";
    tan(radians) = tanf, "The tangent.";
    asin(x) = asinf, "The arcsine, in radians.";
    acos(x) = acosf, "The arccosine, in radians.";
    atan(x) = atanf, "The arctangent, in radians.";
    atan2(y, x) = atan2f, "The angle of the point (`x`, `y`), in radians.";
    tanh(x) = tanhf, "The hyperbolic tangent.";
    exp(x) = expf, "e to the power of `x`.";
    ln(x) = logf, "The natural logarithm.";
    log2(x) = log2f, "The logarithm to base 2.";
    powf(base, exponent) = powf, "`base` to the power of `exponent`.";
    cbrt(x) = cbrtf, "The cube root.";
    hypot(x, y) = hypotf, "The distance of the point (`x`, `y`) from the origin.";
}

/// The unit vector at an angle from the X axis: a portable `Vec2::from_angle`.
pub fn direction(radians: f32) -> Vec2 {
    Vec2::new(cos(radians), sin(radians))
}
