use crate::Folder;

#[test]
fn it_clears_a_write_flag_once() {
    let folder = Folder::new();
    let file = h5glass::File::with_options()
        .with_fapl(|it| it.libver_latest())
        .create(folder.path("live.h5"))
        .unwrap();
    file.create_group("kept").unwrap();
    file.start_swmr().unwrap();
    std::fs::copy(folder.path("live.h5"), folder.path("dead.h5")).unwrap();
    assert!(h5glass::File::open(folder.path("dead.h5")).is_err());
    assert!(folder.ok("recover dead.h5").contains("Cleared the write flag"));
    assert!(folder.ok("ls dead.h5").contains("kept"));
    let recovered = std::fs::read(folder.path("dead.h5")).unwrap();
    assert!(folder.ok("recover dead.h5").contains("unchanged"));
    assert_eq!(std::fs::read(folder.path("dead.h5")).unwrap(), recovered);
}
