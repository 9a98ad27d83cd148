//! `mutate` in bulk and through pipes, and `minimize`.

use std::fs;

use crate::Folder;

fn piped(folder: &Folder, arguments: &str, input: &str) -> Vec<u8> {
    let output =
        folder.command(arguments).stdin(fs::File::open(folder.path(input)).unwrap()).output().unwrap();
    assert!(output.status.success(), "{arguments}");
    output.stdout
}

#[test]
fn a_seed_gives_the_same_mutant_by_every_way() {
    let folder = Folder::new();
    folder.ok("generate --seed 2 good.h5");
    for mode in ["", "--valid"] {
        assert_eq!(folder.ok(&format!("mutate {mode} --seed 5 --count 3 good.h5 many")).lines().count(), 3);
        let mut expected = Vec::new();
        for seed in 5..8 {
            let mutant = piped(&folder, &format!("mutate {mode} --seed {seed} - -"), "good.h5");
            assert_eq!(mutant, fs::read(folder.path(format!("many/{seed}.h5"))).unwrap());
            expected.extend([&(mutant.len() as u64).to_le_bytes()[..], &mutant].concat());
        }
        assert_eq!(piped(&folder, &format!("mutate {mode} --seed 5 --count 3 - -"), "good.h5"), expected);
    }
    folder.ok("check many/7.h5");
    assert_eq!(piped(&folder, "fix-checksums - -", "good.h5"), fs::read(folder.path("good.h5")).unwrap());
}

#[test]
fn minimize_keeps_what_the_failure_needs() -> h5glass::Result<()> {
    let folder = Folder::new();
    let file = folder.create("large.h5");
    for number in 0..20_u64 {
        file.new_dataset_builder().with_data(&[number; 300]).create(&*format!("group/{number}"))?;
    }
    file.close()?;
    // The program under test is h5glass itself, and its "failure" is that it prints one value.
    let program = env!("CARGO_BIN_EXE_h5glass");
    let minimize = |arguments: &str, command: &str| {
        let mut all = folder.command(&format!("minimize large.h5 small.h5 {arguments} --"));
        all.arg(program).args(command.split(' ')).output().unwrap()
    };
    for input in ["@@", "-"] {
        let command = format!("dump {input} /group/13 --slice 70");
        assert!(
            minimize("--expect 13", &format!("export {input} /group/13 - --format csv --slice 70"))
                .status
                .success()
        );
        assert!(fs::metadata(folder.path("small.h5"))?.len() < 4000);
        let small = folder.open("small.h5");
        assert_eq!(small.group("group")?.member_names()?, ["13"]);
        let values = small.dataset("group/13")?.read_raw::<u64>()?;
        assert!(values.len() == 75 && values[70] == 13 && values.iter().sum::<u64>() == 13, "{values:?}");
        drop(small);
        folder.ok("check small.h5");
        assert!(String::from_utf8_lossy(&minimize("", &command).stderr).contains("does not fail"));
    }
    assert!(String::from_utf8_lossy(&minimize("--expect absent", "ls @@").stderr).contains("expected text"));
    Ok(())
}
