//! The `arrhai` program, and the scripts that ship with it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use super::{arrhai, outcome, program, success};
use crate::devices::CACHE;
use crate::harness::{DEVICES, run, session};

#[test]
fn code_prints_its_value_if_it_has_one() {
    assert_eq!(arrhai(&["-e", "-arange(3)"]), success("[ 0 -1 -2]\n"));
    assert_eq!(arrhai(&["-e", "let a = 1;"]), success(""));
}

#[test]
fn mem_report_shows_the_visible_variable_of_each_name() {
    let (_, table, _) = arrhai(&["-e", "let a = ones(7); { let a = ones(9); mem_report(); }"]);
    assert!(table.contains("[9]") && !table.contains("[7]"), "{table}");
}

#[test]
fn mem_stats_prints_the_table_at_exit() {
    let (status, output, table) =
        arrhai(&["--mem-stats", "-e", "let weights = compute(ones(128)); 1"]);
    assert_eq!((status, output.as_str()), (0, "1\n"));
    assert!(table.contains("weights") && table.contains("cpu: live 1.0 KiB"), "{table}");
}

#[test]
fn a_profile_is_printed_at_exit_even_after_an_error() {
    let (status, output, tables) = arrhai(&["--profile", "-e", "print(sum(ones(9))); throw 1"]);
    assert_eq!((status, output.as_str()), (1, "9.0\n"));
    assert!(tables.contains("GB/s") && tables.contains("launches 1,"), "{tables}");
}

#[test]
fn the_memory_limit_takes_sizes_as_people_write_them() {
    for (size, bytes) in [("2GiB", "2147483648"), ("1.5 mb", "1500000"), ("64", "64")] {
        let printed = arrhai(&["--memory-limit", size, "-e", "mem_stats().limit_bytes"]);
        assert_eq!(printed, success(&format!("{bytes}\n")));
    }
}

#[test]
fn piped_input_is_a_script() {
    assert_eq!(outcome(&mut program(), "let a = ones(2);\nprint(sum(a));"), success("2.0\n"));
}

#[test]
fn a_script_gets_everything_after_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("echo.rhai");
    fs::write(&path, "#!/usr/bin/env arrhai\nprint(args);").unwrap();
    let printed = arrhai(&[path.to_str().unwrap(), "--device", "-e", "two words"]);
    assert_eq!(printed, success("[\"--device\", \"-e\", \"two words\"]\n"));
}

#[test]
fn a_script_error_is_status_1_with_a_caret() {
    let expected = "\
error: index: index 5 is out of range for axis 0 of size 2
 --> <code>:1:8
  |
1 | ones(2)[5]
  |        ^
";
    assert_eq!(arrhai(&["-e", "ones(2)[5]"]), (1, String::new(), expected.into()));
}

#[test]
fn a_usage_error_is_status_2() {
    for (arguments, cause) in [
        (&["--nonsense"][..], "--nonsense"),
        (&["--memory-limit", "lots"], "--memory-limit"),
        (&["missing.rhai"], "missing.rhai"),
        (&["--device", "tpu", "-e", "1"], "unknown device"),
        (&["--device", "opencl:99", "-e", "1"], "opencl:99 is not available"),
    ] {
        let (status, _, error) = arrhai(arguments);
        assert!(status == 2 && error.contains(cause), "{arguments:?}: {status}, {error}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_is_status_130() {
    let mut child =
        program().args(["-e", "print(1); loop {}"]).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let mut command = program();
    command.args(["-e", "for i in progress(0..2 ** 40) { print(i); }"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(arrhai(&["--completions", shell]).1.contains("memory-limit"), "{shell}");
    }
}

#[test]
fn every_back_end_is_listed_and_each_device_can_be_chosen() {
    let (_, table, _) = arrhai(&["--devices"]);
    assert!(["cpu", "cuda", "opencl"].iter().all(|name| table.contains(name)), "{table}");
    for device in &*DEVICES {
        assert_eq!(arrhai(&["--device", device, "-e", "device()"]).1.trim(), device);
    }
}

/// Runs a sum with a cache in this folder, and gives its compiles and its hits.
fn cached_run(device: &str, folder: &Path) -> [u32; 2] {
    let code = "assert(sum(arange(99) ** 2) == 318549);
        `${kernel_stats().compiles} ${kernel_stats().disk_cache_hits}`";
    let (status, counts, error) =
        outcome(program().env(CACHE, folder).args(["--device", device, "-e", code]), "");
    assert_eq!((status, error.as_str()), (0, ""), "on {device}");
    let (compiles, hits) = counts.trim().split_once(' ').unwrap();
    [compiles, hits].map(|count| count.parse().unwrap())
}

fn cached_files(folder: &Path) -> Vec<PathBuf> {
    let within = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    within(folder).flat_map(|shard| within(&shard)).collect()
}

#[test]
fn processes_share_kernels_on_disk_and_replace_damaged_ones() {
    for device in DEVICES.iter().filter(|&device| device != "cpu") {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("not/yet");
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| cached_run(device, &folder))));
        let files = cached_files(&folder);
        // No one can make a folder inside a file.
        let [kernels, hits] = cached_run(device, &files[0].join("cache"));
        assert!(kernels > 0 && hits == 0, "on {device}");
        let (cold, warm) = ([kernels, 0], [0, kernels]);
        assert_eq!(cached_run(device, &folder), warm);

        let damages: [fn(&mut Vec<u8>); 2] = [|bytes| bytes[200] ^= 1, |bytes| bytes.truncate(9)];
        for damage in damages {
            for file in &files {
                let mut bytes = fs::read(file).unwrap();
                damage(&mut bytes);
                fs::write(file, bytes).unwrap();
            }
            assert_eq!([(); 2].map(|()| cached_run(device, &folder)), [cold, warm]);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_cache_is_in_the_users_folder_unless_it_is_off() {
    for device in DEVICES.iter().filter(|&device| device != "cpu") {
        let home = tempfile::tempdir().unwrap();
        let mut command = program();
        command.env("XDG_CACHE_HOME", home.path()).current_dir(home.path());
        command.args(["--device", device, "-e", "sum(ones(3))"]);
        assert_eq!(outcome(&mut command, ""), success("3.0\n"));
        assert!(!home.path().join("arrhai").exists() && !home.path().join("off").exists());
        assert_eq!(outcome(command.env_remove(CACHE), ""), success("3.0\n"));
        assert!(!cached_files(&home.path().join("arrhai")).is_empty());
    }
}

#[test]
fn the_tour_checks_itself() {
    for device in &*DEVICES {
        let (status, output, error) = arrhai(&["--device", device, "scripts/tour.rhai"]);
        assert!(status == 0 && output.contains("variable"), "on {device}: {error}");
    }
}

#[test]
fn kmeans_finds_separate_clusters() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("points.npy");
    let points = "(arange(100) % 10 % 3 * 50)[:, newaxis] + rand([100, 4])";
    assert!(run(&mut session("cpu"), &format!("save({path:?}, {points})")).is_unit());
    for device in &*DEVICES {
        let (_, output, error) =
            arrhai(&["--device", device, "scripts/kmeans.rhai", path.to_str().unwrap(), "3"]);
        assert!(output.contains("[40, 30, 30]"), "on {device}: {output}{error}");
    }
}
