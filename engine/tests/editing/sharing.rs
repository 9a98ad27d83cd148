//! One file under several handles and threads.

use h5glass::types::VarLenUnicode;
use h5glass::{File, Result};
use ndarray::s;

#[test]
fn a_second_open_shares_the_first() -> Result<()> {
    let path = tempfile::NamedTempFile::new()?;
    let writer = File::create(&path)?;
    let dataset = writer.new_dataset::<i32>().shape(0..).chunk(64).create("d")?;
    dataset.append(&[1, 2, 3])?;
    assert_eq!(File::open(&path)?.dataset("d")?.read_raw::<i32>()?, [1, 2, 3]);
    assert!(File::create(&path).is_err());
    assert!(
        File::with_options()
            .with_fapl(|it| it.durability(h5glass::file::Durability::Power))
            .open_rw(&path)
            .is_err()
    );
    drop((dataset, writer));
    let _reader = File::open(&path)?;
    assert!(File::open_rw(&path).is_err());
    Ok(())
}

#[test]
fn an_unlinked_dataset_lives_as_long_as_its_handle() -> Result<()> {
    let file = File::in_memory()?;
    let dataset = file.new_dataset_builder().with_data(&vec![5u64; 10_000]).create("d")?;
    file.unlink("d")?;
    file.flush()?;
    file.new_dataset_builder().with_data(&vec![6u64; 10_000]).create("other")?;
    assert_eq!(dataset.read_raw::<u64>()?, [5; 10_000]);
    drop(dataset);
    file.flush()?;
    assert!(file.free_space() >= 80_000);
    Ok(())
}

#[test]
fn many_threads_edit_read_and_flush_one_file() -> Result<()> {
    const THREADS: usize = 8;
    const ROUNDS: usize = 120;
    let path = tempfile::NamedTempFile::new()?;
    let file = File::create(&path)?;
    file.new_dataset::<u32>().shape((THREADS, ROUNDS)).chunk((3, 7)).deflate(1).create("common")?;
    let work = |thread: usize| {
        for round in 0..ROUNDS {
            // Opening by path again also races with the closing of other threads' handles.
            let file = File::open_rw(&path)?;
            let group = file.create_group(&format!("all/{round}/{thread}"))?;
            let text = group.new_dataset::<VarLenUnicode>().shape(2).create("text")?;
            text.write_strings(&[format!("{thread}"), format!("{round}")])?;
            file.dataset("common")?
                .write_slice(&[(thread * 1000 + round) as u32], s![thread, round..=round])?;
            assert_eq!(text.read_strings()?, [format!("{thread}"), format!("{round}")]);
            assert_eq!(
                file.dataset("common")?.read_2d::<u32>()?[(thread, round)],
                (thread * 1000 + round) as u32
            );
            match round % 7 {
                0 => file.flush()?,
                1 => group.unlink("text")?,
                _ => {}
            }
        }
        Ok::<_, h5glass::Error>(())
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || work(thread))));
        threads.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
    })?;
    file.close()?;
    let file = File::open(&path)?;
    for ((thread, round), &value) in file.dataset("common")?.read_2d::<u32>()?.indexed_iter() {
        assert_eq!(value as usize, thread * 1000 + round);
        assert_eq!(file.link_exists(&format!("all/{round}/{thread}/text")), round % 7 != 1);
    }
    Ok(())
}
