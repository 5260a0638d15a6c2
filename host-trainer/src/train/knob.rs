//! Experiment switches.
pub static VARIANT: std::sync::RwLock<String> = std::sync::RwLock::new(String::new());
pub fn knob(name: &str, default: f64) -> f64 {
    let v = VARIANT.read().unwrap();
    let own = v.split(' ').filter_map(|p| p.split_once('=')).filter(|p| p.0 == name).last().map(|p| p.1.to_owned());
    own.or(std::env::var(name).ok()).and_then(|text| text.parse().ok()).unwrap_or(default)
}
