//! Lossless mappings between floats and the integers that stand for them.
//!
//! Games keep many whole numbers in floats, and almost no denormals. So a whole number that fits
//! the mantissa swaps places with the denormal whose bits spell it, and becomes a small integer.
//! Every other float keeps the bits of its magnitude, negated if it is negative, so that nearby
//! floats stay nearby. Negative zero takes the one integer left over, the most negative.

macro_rules! mapping {
    ($name:ident, $float:ty, $unsigned:ty, $signed:ty) => {
        pub(super) mod $name {
            const SIGN: $unsigned = 1 << (<$unsigned>::BITS - 1);
            const DENORMALS: $unsigned = 1 << (<$float>::MANTISSA_DIGITS - 1);

            #[inline]
            pub fn encode(value: $float) -> $unsigned {
                match (value.is_sign_negative(), swap(value.to_bits() & !SIGN)) {
                    (false, magnitude) => magnitude,
                    (true, 0) => SIGN,
                    (true, magnitude) => magnitude.wrapping_neg(),
                }
            }

            #[inline]
            pub fn decode(code: $unsigned) -> $float {
                let magnitude = (code as $signed).unsigned_abs() & !SIGN;
                <$float>::from_bits(swap(magnitude) | code & SIGN)
            }

            /// Exchanges denormals and small whole numbers. It is its own inverse.
            #[inline]
            fn swap(magnitude: $unsigned) -> $unsigned {
                if magnitude < DENORMALS {
                    return (magnitude as $signed as $float).to_bits();
                }
                // Adding 2^23 (2^52 for an `f64`) leaves the rounded value in the mantissa.
                let shift = DENORMALS as $float;
                let value = <$float>::from_bits(magnitude);
                let shifted = value + shift;
                if value < shift && shifted - shift == value {
                    shifted.to_bits() - shift.to_bits()
                } else {
                    magnitude
                }
            }
        }
    };
}

mapping!(single, f32, u32, i32);
mapping!(double, f64, u64, i64);
