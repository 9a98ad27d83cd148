//! Where a run takes place. The host and the file system are known on Linux.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub(super) fn command() -> String {
    command_of(std::env::args_os().map(|word| word.to_string_lossy().into_owned()))
}

/// Leaves out the values of options such as `--token`.
fn command_of(words: impl Iterator<Item = String>) -> String {
    const SECRETS: [&str; 7] = ["token", "secret", "passw", "credential", "auth", "api-key", "access-key"];
    let is_secret =
        |name: &str| SECRETS.iter().any(|part| name.to_lowercase().replace('_', "-").contains(part));
    let mut hides_next = false;
    let shown = |word: String| {
        let is_hidden = std::mem::replace(
            &mut hides_next,
            word.starts_with('-') && !word.contains('=') && is_secret(&word),
        );
        let word = without_secrets(&word);
        // A word may be a whole script, with a key among its arguments.
        let mut before_signs = word.match_indices(['=', ':']).map(|(at, _)| &word[..at]);
        let ends_in_secret =
            |text: &&str| text.trim_end().rsplit([' ', '=', ':']).next().is_some_and(is_secret);
        let word = match before_signs.find(ends_in_secret) {
            _ if is_hidden => "…".into(),
            Some(name) => format!("{name}=…"),
            None => word,
        };
        if word.is_empty() || word.contains(char::is_whitespace) { format!("{word:?}") } else { word }
    };
    words.map(shown).collect::<Vec<_>>().join(" ")
}

/// Traces get passed around, and a URL may have a password before its host or a signature in its query.
fn without_secrets(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.into() };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default())
}

pub(super) fn host() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// The path without links, and the type of its file system.
pub(super) fn place(path: &Path) -> Option<(PathBuf, &'static str)> {
    static MOUNTS: LazyLock<String> =
        LazyLock::new(|| fs::read_to_string("/proc/self/mounts").unwrap_or_default());
    let real = path.canonicalize().ok()?;
    let kind = file_system(&MOUNTS, &real).unwrap_or_default();
    Some((real, kind))
}

fn file_system<'a>(mounts: &'a str, path: &Path) -> Option<&'a str> {
    let mount = |line: &'a str| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace("\\040", " "), fields.next()?))
    };
    let around = mounts.lines().filter_map(mount).filter(|(point, _)| path.starts_with(point));
    around.max_by_key(|(point, _)| point.len()).map(|(_, kind)| kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_password_and_its_query() {
        assert_eq!(without_secrets("--in=https://me:pw@host/a.h5?sig=1"), "--in=https://host/a.h5");
        assert_eq!(without_secrets("me@host?"), "me@host?");
    }

    #[test]
    fn options_lose_their_secrets() {
        let words = [
            "run",
            "--token",
            "t",
            "--API_KEY=k",
            "Authorization: Bearer b",
            "-n",
            "a b",
            "f(a=1,secret_key=k)",
        ];
        assert_eq!(
            command_of(words.map(String::from).into_iter()),
            r#"run --token … --API_KEY=… Authorization=… -n "a b" f(a=1,secret_key=…"#
        );
    }

    #[test]
    fn the_innermost_mount_counts() {
        let mounts = "a / ext4 rw 0 0\nb /my\\040scratch lustre rw 0 0\nc /my nfs rw 0 0";
        let kinds = ["/my scratch/a.h5", "/my/a.h5", "/myth"].map(|path| file_system(mounts, path.as_ref()));
        assert_eq!(kinds, [Some("lustre"), Some("nfs"), Some("ext4")]);
    }
}
