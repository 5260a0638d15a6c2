//! What this build can load. A model past a capacity is refused with [`LoadError::Capacity`].
//!
//! Setting `MONOLATTICE_MAX_AXES` while building lowers or raises [`MAX_AXES`], up to 20.
//!
//! [`LoadError::Capacity`]: crate::LoadError::Capacity

const FIRMWARE: bool = cfg!(target_os = "none");

/// The most values in a row.
pub const MAX_FEATURES: usize = if FIRMWARE { 512 } else { 8192 };

/// The most stored calibrators. Scoring keeps one word of stack for each that a model has.
pub const MAX_CALIBRATORS: usize = if FIRMWARE { 2048 } else { 32767 };

/// Scalar scoring takes stack for the least of these that is enough for the model's calibrators,
/// or else for [`MAX_CALIBRATORS`].
pub const SCRATCH_STEPS: [usize; 3] = [64, 160, 512];

/// The most axes in one lattice. Scalar scoring keeps up to four words of stack for each.
pub const MAX_AXES: usize = match option_env!("MONOLATTICE_MAX_AXES") {
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(axes @ 1..=20) => axes,
        _ => panic!("MONOLATTICE_MAX_AXES must be 1 to 20"),
    },
    None if FIRMWARE => 12,
    None => 20,
};

/// The most vertices along one axis.
pub const MAX_AXIS_SIZE: usize = 4096;

/// The most vertices in one lattice.
pub const MAX_VERTICES: usize = 1 << 24;

/// The most knots, or categories, of one calibrator.
pub const MAX_KNOTS: usize = 16384;

/// The longest file.
pub const MAX_FILE_BYTES: usize = 1 << 28;
