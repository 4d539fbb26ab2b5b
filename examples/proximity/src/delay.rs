//! Measures how much later one recording is than another, from the sound alone.

use tickwire::voice::Clip;

/// Loudness is taken over this many milliseconds, which is more than one period of a voice.
const WINDOW: usize = 20;

/// The delay in milliseconds, up to `most`, at which the rises and falls of `heard` best match those
/// of `spoken`. `None` if either is silent.
pub fn between(spoken: &Clip, heard: &Clip, most: usize) -> Option<usize> {
    let (spoken, heard) = (changes(spoken), changes(heard));
    let fit = |delay: usize| -> f32 {
        let later = heard.iter().skip(delay);
        spoken.iter().zip(later).map(|(a, b)| a * b).sum()
    };
    let fits = (0..=most).map(|delay| (delay, fit(delay)));
    let (delay, best) = fits.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (best > 0.0).then_some(delay)
}

/// For each millisecond, how much louder the window after it is than the window before.
fn changes(clip: &Clip) -> Vec<f32> {
    let format = clip.format();
    let mut energy = vec![0.0; clip.duration().as_millis() as usize + 1 + 4 * WINDOW];
    let per_second = format.rate() as usize * usize::from(format.channels());
    for (index, sample) in clip.samples().iter().enumerate() {
        if sample.is_finite() {
            energy[2 * WINDOW + index * 1000 / per_second] += sample.clamp(-1.0, 1.0).powi(2);
        }
    }
    let loudness = |window: &[f32]| window.iter().sum::<f32>().sqrt();
    (energy.windows(2 * WINDOW))
        .map(|both| loudness(&both[WINDOW..]) - loudness(&both[..WINDOW]))
        .collect()
}
