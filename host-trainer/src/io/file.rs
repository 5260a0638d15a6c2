//! Reads text files, and writes files whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use encoding_rs_io::DecodeReaderBytesBuilder;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{ensure, invalid};
use crate::{Error, Result};

/// False while a temporary file exists.
static MAY_EXIT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

/// A signal that arrived meanwhile, or 0.
static DEFERRED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Opens a file, or standard input for `-`, as UTF-8. A byte-order mark may say that it is UTF-16.
pub(crate) fn open_text(path: &Path) -> Result<impl Read + Send + use<>> {
    let bytes: Box<dyn Read + Send> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(Error::io(path))?)
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// Refuses a file of more than `most` bytes without reading it. A stream has no size, and passes.
pub(crate) fn check_size(path: &Path, most: usize) -> Result<()> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    ensure!(
        size <= most as u64,
        "{}: {size} bytes are more than the limit of {most}",
        path.display()
    );
    Ok(())
}

/// Reads all of `source`, which was opened at `path`, unless it has more than `most` bytes.
pub(crate) fn read_at_most(source: impl Read, path: &Path, most: usize) -> Result<Vec<u8>> {
    check_size(path, most)?;
    let mut bytes = Vec::new();
    let size = source.take(most as u64 + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    ensure!(size <= most, "{}: there are more bytes than the limit of {most}", path.display());
    Ok(bytes)
}

/// Reads a text file of at most `most` bytes in UTF-8, or in UTF-16 with a byte-order mark; `-` is
/// standard input.
pub fn read_text(path: impl AsRef<Path>, most: usize) -> Result<String> {
    let path = path.as_ref();
    let bytes = read_at_most(open_text(path)?, path, most)?;
    String::from_utf8(bytes).map_err(|cause| {
        let before = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
        let line = 1 + memchr::memchr_iter(b'\n', before).count();
        invalid!("{}: line {line} is not UTF-8 text; save the file as UTF-8", path.display())
    })
}

/// Refuses a destination that cannot be written or is one of the `inputs`, before any long work.
pub fn check_destination(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<()> {
    let path = path.as_ref();
    let shown = path.display();
    ensure!(!path.is_dir(), "{shown}: this is a folder; name a file");
    ensure!(folder_of(path).is_dir(), "{shown}: its folder does not exist");
    // Only regular files are opened to compare them: opening a named pipe would block.
    let is_destination = |input: &&Path| {
        let handle = match input.to_str() {
            Some("-") => same_file::Handle::stdin().ok(),
            _ => input.is_file().then(|| same_file::Handle::from_path(input).ok()).flatten(),
        };
        handle.is_some() && handle == same_file::Handle::from_path(path).ok()
    };
    ensure!(
        !(path.is_file() && inputs.iter().any(is_destination)),
        "{shown}: the output would replace an input; choose another name"
    );
    Ok(())
}

/// Writes a file whole, or leaves what was there. It never replaces one of the `inputs`.
///
/// The path `-` is standard output.
pub fn write_file(path: impl AsRef<Path>, bytes: &[u8], inputs: &[&Path]) -> Result<()> {
    let path = path.as_ref();
    if path == Path::new("-") {
        return super::print(bytes);
    }
    check_destination(path, inputs)?;
    if path.exists() && !path.is_file() {
        // A device or a pipe is written to, not replaced.
        return fs::write(path, bytes).map_err(Error::io(path));
    }
    // A link stays a link: its target is what is replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| PathBuf::from(path));
    MAY_EXIT.store(false, Ordering::SeqCst);
    let written = replace(&target, bytes);
    MAY_EXIT.store(true, Ordering::SeqCst);
    match DEFERRED.swap(0, Ordering::SeqCst) {
        0 => written,
        signal => signal_hook::low_level::raise(signal as i32),
    }
    .map_err(Error::io(path))
}

/// Makes Ctrl-C wait for a [`write_file`] in progress, so that no temporary file is left behind.
///
/// This takes over the process's handlers, so it is for a program's `main`.
pub fn defer_signals_while_writing() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&MAY_EXIT))?;
        flag::register_usize(signal, Arc::clone(&DEFERRED), signal as usize)?;
    }
    // With a handler, passing the limit on file size is an ordinary error.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = fs::metadata(path).map(|metadata| metadata.permissions()).ok();
    if earlier.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut temporary =
        tempfile::Builder::new().make_in(folder_of(path), |p| File::create_new(p))?;
    let file = temporary.as_file_mut();
    if let Some(permissions) = earlier {
        file.set_permissions(permissions)?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
