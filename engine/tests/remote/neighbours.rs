//! Remote files that name others, and local ones that name URLs.

use h5glass::file::PathPolicy;
use h5glass::plist::{DatasetAccess, DatasetCreate, LinkCreate};
use h5glass::{Dataspace, Datatype, File, Result};

use crate::server::{Response, Server};
use crate::{COUNT, assert_fails, counting, data, image, open, values};

const LEN: usize = COUNT as usize;

/// A file whose `link`, `virtual` and `stored` all lead to `name`, the last to `name.raw`.
fn naming(name: &str) -> Vec<u8> {
    image(|file| {
        let dataset = || file.new_dataset::<i32>().shape(LEN);
        dataset()
            .fill_value(-1)
            .virtual_map(name.replace('%', "%%"), "data", LEN, .., LEN, ..)
            .create("virtual")?;
        dataset().external(&format!("{name}.raw"), 0, 4 * LEN).create("stored")?;
        file.link_external(name, "data", "link")
    })
}

fn raw(first: i32) -> Vec<u8> {
    values(first).into_iter().flat_map(i32::to_ne_bytes).collect()
}

fn put_both(server: &Server, path: &str, first: i32) -> String {
    server.put(&format!("{path}.raw"), &raw(first));
    server.put(path, &counting(first))
}

fn each(file: &File) -> [Result<Vec<i32>>; 3] {
    ["link", "virtual", "stored"].map(|name| file.dataset(name)?.read_raw())
}

fn assert_all_count_from(file: &File, first: i32) {
    each(file).into_iter().for_each(|found| assert_eq!(found.unwrap(), values(first)));
}

fn under(policy: PathPolicy, name: &str) -> Result<File> {
    File::with_options().with_fapl(|list| list.path_policy(policy.clone())).open(name)
}

#[test]
fn relative_names_lie_beside_the_url() -> Result<()> {
    let server = Server::start();
    put_both(&server, "/bucket/run/raw/50%25%20%3F.h5", 3);
    let url = server.put("/bucket/run/main.h5", &naming("./raw/50% ?.h5"));
    assert_all_count_from(&open(&url, &[])?, 3);
    let anonymous = [
        ("AWS_ENDPOINT_URL", &*server.origin),
        ("AWS_ACCESS_KEY_ID", ""),
        ("H5GLASS_REMOTE_METADATA_SERVICE", "0"),
    ];
    assert_all_count_from(&open("s3://bucket/run/main.h5", &anonymous)?, 3);

    let above = open(&server.put("/bucket/run/other/main.h5", &naming("../raw/50% ?.h5")), &[])?;
    let [link, source, stored] = each(&above);
    assert_eq!([link?, source?], [values(3), values(3)]);
    assert_fails!(stored, "outside the HDF5 file's folder");
    Ok(())
}

#[test]
fn a_remote_file_never_leads_to_a_local_one() -> Result<()> {
    let (server, folder) = (Server::start(), tempfile::tempdir()?);
    let local = folder.path().join("a.h5").to_str().unwrap().to_owned();
    std::fs::write(&local, counting(0))?;
    std::fs::write(format!("{local}.raw"), raw(0))?;
    let from_here = "../".repeat(30) + &local;
    let absolute = under(PathPolicy::Any, &server.put("/main.h5", &naming(&local)))?;
    each(&absolute).into_iter().for_each(|found| _ = assert_fails!(found, "cannot name the local file"));
    // These are relative names of objects that do not exist.
    for name in [&from_here, &format!("file://{local}")] {
        let [link, source, stored] = each(&under(PathPolicy::Any, &server.put("/main.h5", &naming(name)))?);
        assert!(link.is_err() && stored.is_err(), "{name}");
        assert_eq!(source?, vec![-1; LEN], "{name}");
    }
    // As with local files, an absolute name from another machine is looked for by its last part.
    server.put("/a.h5", &counting(5));
    let [link, source, stored] = each(&under(PathPolicy::Any, &server.put("/main.h5", &naming(&local)))?);
    assert_eq!([link?, source?], [values(5), values(5)]);
    assert_fails!(stored, "a remote file cannot name the local file");
    Ok(())
}

/// Sources 0 to 39 follow one another, but for 20, which is missing. Then 40 and 41 overlap some and each other.
#[test]
fn sources_are_read_side_by_side_and_the_last_still_wins() -> Result<()> {
    const ROW: usize = 1000;
    let starts = Vec::from_iter((0..40).map(|number| number * ROW).chain([5500, 5900]));
    let (server, mut expected) = (Server::start(), vec![-1; 40 * ROW]);
    for (number, &start) in starts.iter().enumerate().filter(|(number, _)| *number != 20) {
        let row = Vec::from_iter((number * ROW..).take(ROW).map(|it| it as i32));
        let source = image(|file| file.new_dataset_builder().with_data(&row).create("data").map(drop));
        server.put(&format!("/{number}.h5"), &source);
        expected[start..][..ROW].copy_from_slice(&row);
    }
    let joined = image(|file| {
        let mut joined = file.new_dataset::<i32>().shape(40 * ROW).fill_value(-1);
        for (number, &start) in starts.iter().enumerate() {
            joined =
                joined.virtual_map(format!("{number}.h5"), "data", ROW, .., 40 * ROW, start..start + ROW);
        }
        joined.create("data").map(drop)
    });
    let url = server.put("/main.h5", &joined);
    let file = open(&url, &[])?;
    server.meddle(|request, response| response.awaits = if request.target == "/0.h5" { 8 } else { 0 });
    assert!(data(&file)? == expected);
    let strided = file.dataset("data")?.read_slice_1d::<i64, _>(ndarray::s![3..;7])?;
    assert!(strided.into_iter().eq(expected[3..].iter().step_by(7).map(|&it| i64::from(it))));

    drop(file);
    server.meddle(|request, response| {
        response.status = if request.target.contains('7') { 403 } else { response.status }
    });
    assert_fails!(data(&open(&url, &[])?), "/7.h5", "403");
    Ok(())
}

#[test]
fn a_series_ends_at_its_first_missing_source() -> Result<()> {
    let server = Server::start();
    (0..3).for_each(|number| _ = server.put(&format!("/{number}.h5"), &counting(number)));
    for pattern in ["%b.h5", "/first/machine/%b.h5"] {
        let bytes = image(|file| {
            let rows = Dataspace::try_new((0.., LEN))?.select_unlimited((0.., ..), 0)?;
            let mut list = DatasetCreate::build();
            list.virtual_map_spaces(pattern, "data", &Dataspace::try_new(LEN)?, &rows);
            let joined =
                file.create_dataset_exact(&Datatype::from_type::<i32>()?, (0.., LEN), &list.finish()?)?;
            file.link_object(&joined, b"data", &LinkCreate::try_new()?)
        });
        assert!(data(&open(&server.put("/main.h5", &bytes), &[])?)? == [0, 1, 2].map(values).concat());
    }
    Ok(())
}

#[test]
fn a_prefix_is_followed_if_it_is_a_url_and_refused_if_it_is_local() -> Result<()> {
    let (server, folder) = (Server::start(), tempfile::tempdir()?);
    std::fs::write(folder.path().join("a.h5"), counting(0))?;
    std::fs::write(folder.path().join("a.h5.raw"), raw(0))?;
    put_both(&server, "/a.h5", 1);
    put_both(&server, "/parts/a.h5", 2);
    let url = server.put("/main.h5", &naming("a.h5"));
    let with_prefix = |prefix: &str, name: &str| {
        let list = DatasetAccess::build().virtual_prefix(prefix).efile_prefix(prefix).finish()?;
        open(&url, &[])?.dataset_with(name, &list)?.read_raw::<i32>()
    };
    for name in ["virtual", "stored"] {
        assert!(with_prefix(".", name)? == values(1));
        assert!(with_prefix("${ORIGIN}/parts", name)? == values(2));
        assert!(with_prefix(&format!("{}/parts", server.origin), name)? == values(2));
        assert_fails!(with_prefix(folder.path().to_str().unwrap(), name), "cannot name the local file");
    }
    Ok(())
}

#[test]
fn another_origin_is_asked_only_if_the_policy_allows_it() -> Result<()> {
    let (own, other, folder) = (Server::start(), Server::start(), tempfile::tempdir()?);
    let bytes = naming(&put_both(&other, "/runs/a.h5", 0));
    let local = folder.path().join("main.h5").to_str().unwrap().to_owned();
    std::fs::write(&local, &bytes)?;
    let within = |path: &str| PathPolicy::Within(format!("{}{path}", other.origin).into());
    for name in [local, own.put("/main.h5", &bytes)] {
        for policy in
            [PathPolicy::StorageBeside, PathPolicy::Deny, within("/run"), PathPolicy::Within("/".into())]
        {
            each(&under(policy, &name)?)
                .into_iter()
                .for_each(|found| _ = assert_fails!(found, "path policy"));
        }
        assert!(other.take_traffic().0.is_empty());
        assert_all_count_from(&under(PathPolicy::Any, &name)?, 0);
        assert_all_count_from(&under(within("/runs"), &name)?, 0);
        other.take_traffic();
    }
    Ok(())
}

#[test]
fn only_a_missing_source_reads_as_the_fill_value() -> Result<()> {
    let server = Server::start();
    let file = open(&server.put("/main.h5", &naming("a.h5")), &[("H5GLASS_REMOTE_RETRIES", "0")])?;
    let joined = file.dataset("virtual")?;
    assert_eq!(joined.read_raw::<i32>()?, vec![-1; LEN]);
    for status in [403, 500] {
        server.meddle(move |_, response| *response = Response::of(status, ""));
        assert_fails!(joined.read_raw::<i32>(), &status.to_string());
    }
    Ok(())
}

#[test]
fn a_neighbour_keeps_the_version_that_was_first_read() -> Result<()> {
    let server = Server::start();
    put_both(&server, "/a.h5", 0);
    let file = open(&server.put("/main.h5", &naming("a.h5")), &[])?;
    assert_all_count_from(&file, 0);
    server.take_traffic();
    assert_eq!(file.dataset("virtual")?.read_raw::<i32>()?, values(0));
    assert!(server.take_traffic().0.is_empty(), "a source stays open");

    file.release_linked_files();
    put_both(&server, "/a.h5", 7);
    each(&file).into_iter().for_each(|found| _ = assert_fails!(found, "has changed"));
    server.delete("/a.h5");
    assert_fails!(file.dataset("virtual")?.read_raw::<i32>(), "has changed");
    Ok(())
}

#[test]
fn a_query_is_passed_on_unless_it_is_for_one_object() -> Result<()> {
    let server = Server::start();
    put_both(&server, "/a.h5", 0);
    let url = server.put("/main.h5", &naming("a.h5"));
    server.meddle(|request, response| match request.target.split_once('?') {
        Some(("/main.h5", _) | (_, "sig=folder")) => {}
        _ => response.status = 404,
    });
    assert_all_count_from(&open(&format!("{url}?versionId=1&sig=folder"), &[])?, 0);
    server.meddle(|request, response| {
        if request.target.contains("a.h5") && request.target.contains('?') {
            response.status = 403;
        }
    });
    assert_all_count_from(&open(&format!("{url}?sig=object"), &[])?, 0);
    Ok(())
}

#[test]
fn objects_that_differ_only_in_their_query_are_told_apart() -> Result<()> {
    let (front, storage) = (Server::start(), Server::start());
    let stored = [0, 1].map(|number| storage.put(&format!("/{number}"), &counting(number)));
    let url = front.put(
        "/main.h5",
        &image(|file| {
            let mut joined = file.new_dataset::<i32>().shape(2 * LEN);
            for number in 0..2 {
                let name = format!("{}/get?id={number}", front.origin);
                joined =
                    joined.virtual_map(&name, "data", LEN, .., 2 * LEN, number * LEN..(number + 1) * LEN);
            }
            joined.create("data").map(drop)
        }),
    );
    front.meddle(move |request, response| {
        if let Some(number) = request.target.strip_prefix("/get?id=") {
            *response = Response::redirect(stored[number.parse::<usize>().unwrap()].clone());
        }
    });
    assert_eq!(data(&open(&url, &[])?)?, [values(0), values(1)].concat());
    Ok(())
}
