//! Real microphones and outputs, through cpal. Their callbacks only move samples.

mod recovery;

use std::fmt;

use cpal::{
    BufferSize, FromSample, Sample, SampleFormat, SizedSample, StreamConfig, SupportedBufferSize,
    SupportedStreamConfig,
    traits::{DeviceTrait, HostTrait, StreamTrait},
};
use thiserror::Error;

use self::recovery::{Health, Watch};
pub(super) use self::recovery::{KeptOpen, Running};
use super::{
    capture::{Input, Intake},
    format::Format,
    mixer::{Mixer, MixerHandle},
};

/// A microphone or an output of this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// What to open it by, and to keep in the player's settings.
    pub id: String,
    /// What to show the player.
    pub name: String,
}

/// Why a device could not be opened, or has stopped.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// No device has the id that was asked for, or the machine has no default one.
    #[error("there is no such audio device")]
    NotFound,
    /// The system said this. A machine with no sound card may offer a default that fails so.
    #[error("the audio device failed: {0}")]
    Failed(String),
    /// The microphone has given no samples for two seconds. It is open again if they resume.
    #[error("the microphone gives no sound")]
    Stalled,
}

/// Where the microphone or the output stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceStatus {
    /// There is none.
    #[default]
    Closed,
    /// It is working.
    Open,
    /// It could not be opened, or it was and has stopped, as when it is unplugged. One that has
    /// stopped is open again once it is back.
    Failed(DeviceError),
}

/// The machine's microphones. It asks the system, which may take a moment.
pub fn microphones() -> Vec<Device> {
    describe(cpal::default_host().input_devices().into_iter().flatten())
}

/// The machine's loudspeakers and headphones. It asks the system, which may take a moment.
pub fn outputs() -> Vec<Device> {
    describe(cpal::default_host().output_devices().into_iter().flatten())
}

fn describe(devices: impl Iterator<Item = cpal::Device>) -> Vec<Device> {
    let describe = |device: cpal::Device| {
        Some(Device {
            id: device.id().ok()?.to_string(),
            name: device.description().ok()?.name().to_owned(),
        })
    };
    devices.filter_map(describe).collect()
}

/// Calls a function that is generic over the type of a device's samples.
macro_rules! with_sample_type {
    ($format:expr, $build:ident $arguments:tt) => {
        with_sample_type!($format, $build $arguments:
            F32 f32, F64 f64, I8 i8, I16 i16, I24 cpal::I24, I32 i32, I64 i64,
            U8 u8, U16 u16, U24 cpal::U24, U32 u32, U64 u64)
    };
    ($format:expr, $build:ident $arguments:tt: $($name:ident $type:ty),*) => {
        match $format {
            $(SampleFormat::$name => $build::<$type> $arguments.map_err(failed),)*
            other => Err(failed(format_args!("its samples are {other}, which is not PCM"))),
        }
    };
}

impl Running {
    pub(super) fn microphone(id: Option<&str>) -> Result<(Self, Intake), DeviceError> {
        let device = find(id, HostTrait::default_input_device)?;
        let offer = device.default_input_config().map_err(failed)?;
        Self::start(&offer, |config, format, watch| {
            let (input, intake) = Input::new(format);
            let stream =
                with_sample_type!(offer.sample_format(), record(&device, config, input, watch));
            Ok((stream?, intake))
        })
    }

    pub(super) fn output(id: Option<&str>) -> Result<(Self, MixerHandle), DeviceError> {
        let device = find(id, HostTrait::default_output_device)?;
        let offer = device.default_output_config().map_err(failed)?;
        Self::start(&offer, |config, format, watch| {
            let (handle, mixer) = Mixer::new(format);
            let stream =
                with_sample_type!(offer.sample_format(), play(&device, config, mixer, watch));
            Ok((stream?, handle))
        })
    }

    /// Starts with blocks of 10 ms if the device takes them, and else with its own.
    fn start<T>(
        offer: &SupportedStreamConfig,
        build: impl Fn(StreamConfig, Format, Watch) -> Result<(cpal::Stream, T), DeviceError>,
    ) -> Result<(Self, T), DeviceError> {
        let (rate, channels) = (offer.sample_rate(), offer.channels());
        let format = Format::checked(rate, channels)
            .ok_or_else(|| failed(format_args!("it has {channels} channels at {rate} Hz")))?;
        let attempt = |buffer_size| {
            let (health, watch) = Health::new();
            let mut config = offer.config();
            config.buffer_size = buffer_size;
            let (stream, end) = build(config, format, watch)?;
            stream.play().map_err(failed)?;
            Ok((Self::new(stream, health), end))
        };
        let block = match *offer.buffer_size() {
            SupportedBufferSize::Range { min, max } => (rate / 100).min(max).max(min),
            SupportedBufferSize::Unknown => rate / 100,
        };
        attempt(BufferSize::Fixed(block)).or_else(|_: DeviceError| attempt(BufferSize::Default))
    }
}

fn failed(cause: impl fmt::Display) -> DeviceError {
    DeviceError::Failed(cause.to_string())
}

fn find(
    id: Option<&str>,
    default: impl Fn(&cpal::Host) -> Option<cpal::Device>,
) -> Result<cpal::Device, DeviceError> {
    let host = cpal::default_host();
    let device = match id {
        Some(id) => id.parse().ok().and_then(|id| host.device_by_id(&id)),
        None => default(&host),
    };
    device.ok_or(DeviceError::NotFound)
}

fn record<T: SizedSample>(
    device: &cpal::Device,
    config: StreamConfig,
    mut input: Input,
    watch: Watch,
) -> Result<cpal::Stream, cpal::Error>
where
    f32: FromSample<T>,
{
    let (on_run, on_fault) = watch.split();
    let on_samples = move |samples: &[T], _: &_| {
        on_run();
        input.extend(samples.iter().map(|&sample| f32::from_sample(sample)));
    };
    device.build_input_stream(config, on_samples, on_fault, None)
}

fn play<T: SizedSample + FromSample<f32>>(
    device: &cpal::Device,
    config: StreamConfig,
    mut mixer: Mixer,
    watch: Watch,
) -> Result<cpal::Stream, cpal::Error> {
    // Exactly 1 is past the range of an integer sample.
    let convert = |sample: f32| T::from_sample(sample.min(0.999_99));
    let (on_run, on_fault) = watch.split();
    let on_samples = move |out: &mut [T], _: &_| {
        on_run();
        mixer.fill_as(out, convert);
    };
    device.build_output_stream(config, on_samples, on_fault, None)
}
