//! Buffers, contexts and queues shared with a host's own code.

use arrhai::interop::{Attached, Cuda, OpenCl};
use arrhai::{Array, DType, Error, Session};

use crate::devices::DEVICES;
use crate::drivers::{Calls, Driver, on_each_driver, settles_at};
use crate::isolation::{heap_bytes, isolated, resident_bytes};

fn open<A: Calls>(device: &str) -> (Session, Driver<A>) {
    let session = Session::new(device).unwrap();
    let driver = Driver::of(session.workspace());
    (session, driver)
}

fn live_bytes(session: &Session) -> usize {
    session.workspace().memory_stats().unwrap().live_bytes
}

#[test]
fn an_export_computes_and_follows_offsets_and_strides() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        session.eval::<()>("let a = compute(arange(12, #{ dtype: i32 }).reshape(3, 4));").unwrap();
        let whole = session.get::<Array>("a").unwrap().export::<A>().unwrap();
        for (code, is_shared) in [
            ("a", true),
            ("a[1:]", true),
            ("a.T", true),
            ("a[::-1, 1::2]", true),
            ("broadcast_to(a[2], [2, 4])", true),
            ("a * 2", false),
        ] {
            let array: Array = session.eval(code).unwrap();
            let (strided, dense) =
                (array.export_strided::<A>().unwrap(), array.export::<A>().unwrap());
            assert_eq!(strided.buffer() == whole.buffer(), is_shared, "{code}");
            let (all, &[rows, columns], &[down, across]) =
                (A::read(&driver, strided.buffer(), 12), strided.shape(), strided.strides())
            else {
                panic!()
            };
            let places = (0..rows as i64).flat_map(|row| {
                (0..columns as i64).map(move |column| row * down + column * across)
            });
            let followed: Vec<_> =
                places.map(|place| all[(strided.offset() as i64 + place) as usize]).collect();
            assert_eq!(followed, array.to_vec::<i32>().unwrap(), "{code}");
            assert_eq!(A::read(&driver, dense.buffer(), array.size()), followed, "{code}");
        }
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn an_exported_buffer_is_not_written_reused_or_freed() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        let export = session
            .eval::<Array>("let a = compute(ones(4, i32)); a")
            .unwrap()
            .export::<A>()
            .unwrap();
        let references = A::watch(&driver, export.buffer());
        session
            .eval::<()>(
                "a[0] = 9; free(a); for i in 0..5 { compute(full(4, 7, i32)); } mem_trim();",
            )
            .unwrap();
        assert_eq!(live_bytes(&session), 16);
        drop(session);
        assert_eq!(A::read(&driver, export.buffer(), 4), [1; 4]);
        drop(export);
        settles_at(0, references);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn a_mutable_export_changes_no_other_array() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        session.eval::<()>("let a = compute(ones(2, i32));").unwrap();
        let mut others = Session::new(device).unwrap();
        for code in ["a", "a[::-1]", "broadcast_to(a[0], 2)", "a * 1"] {
            let mut array: Array = session.eval(code).unwrap();
            let pending: Array = session.call("negative", (array.clone(),)).unwrap();
            others.set("x", array.clone()).unwrap();
            A::write(&driver, array.export_mut::<A>().unwrap().buffer(), &[5, 6]);
            assert_eq!(array.to_vec::<i32>().unwrap(), [5, 6]);
            let unchanged = [session.get("a").unwrap(), others.get("x").unwrap(), pending];
            assert_eq!(
                unchanged.map(|a: Array| a.to_vec::<i32>().unwrap()),
                [[1, 1], [1, 1], [-1, -1]]
            );

            // Now that it has a buffer of its own, it keeps that one.
            let buffer = array.export::<A>().unwrap().buffer();
            assert_eq!(array.export_mut::<A>().unwrap().buffer(), buffer);
            let reading = array.export::<A>().unwrap();
            assert_ne!(array.export_mut::<A>().unwrap().buffer(), reading.buffer());
        }
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn another_back_ends_handle_is_an_error() {
    isolated(|| {
        for device in &*DEVICES {
            let mut array: Array = Session::new(device).unwrap().eval("ones(2)").unwrap();
            let refusals = [
                ("cuda", array.export::<Cuda>().err()),
                ("opencl", array.export_mut::<OpenCl>().err()),
            ];
            for (family, refusal) in refusals {
                let expected = (!device.starts_with(family))
                    .then(|| format!("the device {device} has no {family} handles"));
                assert_eq!(refusal.map(|error| error.to_string()), expected);
            }
        }
    });
}

#[test]
fn a_hundred_thousand_exports_leave_nothing() {
    fn test<A: Calls>(device: &str) {
        let (mut session, _) = open::<A>(device);
        let mut array: Array = session.eval("compute(ones(1000))").unwrap();
        let references = A::watch_array(&array);
        let mut export = |times| {
            for _ in 0..times {
                drop((array.export::<A>().unwrap(), array.export_strided::<A>().unwrap()));
                drop(array.export_mut::<A>().unwrap());
            }
            [resident_bytes(), heap_bytes()]
        };
        let (before, after) = (export(1000), export(100_000));
        assert!(
            after[0] - before[0] < 1 << 20 && after[1] - before[1] < 2000,
            "{before:?} {after:?}"
        );
        assert_eq!(live_bytes(&session), 8000);
        settles_at(1, references);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn an_owned_import_is_shared_charged_and_released_once() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        let buffer = A::create(&driver, &[1, 2, 3, 4]);
        let references = A::watch(&driver, buffer);
        let array =
            unsafe { session.workspace().import::<A>(buffer, DType::I32, &[2, 2]) }.unwrap();
        assert_eq!((array.export::<A>().unwrap().buffer(), live_bytes(&session)), (buffer, 16));
        session.set("x", array).unwrap();
        assert_eq!(session.eval::<i64>("x[0, 0] = 10; sum(x)").unwrap(), 19);
        settles_at(1, &references);
        session.set("x", ()).unwrap();
        assert_eq!(live_bytes(&session), 0);
        drop(session);
        settles_at(0, references);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn a_refused_import_is_still_the_hosts() {
    fn test<A: Calls>(device: &str) {
        let session = Session::builder().device(device).memory_limit(4096).build().unwrap();
        let (workspace, driver) = (session.workspace(), Driver::<A>::of(session.workspace()));
        let elsewhere = A::another(&driver);
        let buffers = [(&driver, 4), (&driver, 2000), (&elsewhere, 4)]
            .map(|(driver, count)| A::create(driver, &vec![1; count]));
        let import = |buffer, count| {
            unsafe { workspace.import::<A>(buffer, DType::I32, &[count]) }.unwrap_err()
        };
        assert!(matches!(import(buffers[0], 1000), Error::Shape(_)));
        assert!(matches!(import(buffers[1], 2000), Error::OutOfMemory(_)));
        assert!(import(buffers[2], 4).to_string().contains("another context"));
        assert!(import(A::NULL, 4).to_string().contains("null"));
        for (driver, buffer) in [&driver, &driver, &elsewhere].into_iter().zip(buffers) {
            assert_eq!(A::read(driver, buffer, 4), [1; 4]);
            A::release(driver, buffer);
        }
        assert_eq!(live_bytes(&session), 0);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn no_pack_is_loaded_past_the_end_of_a_hosts_buffer() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        let buffer = A::create(&driver, &vec![0x0002_0001; 100_001]);
        let array = unsafe { session.workspace().import::<A>(buffer, DType::I16, &[200_002]) };
        session.set("x", array.unwrap()).unwrap();
        // It ends 4 bytes into a pack, and still does once it has been updated in place.
        let script = r#"
            let is_wide = |a| explain(a[1:] + 1).contains("straddle_uint4");
            x[:150000] = 1;
            !is_wide.call(x) && sum(x[1:]).item() == 225002 && is_wide.call(compute(x + 0))"#;
        assert!(session.eval::<bool>(script).unwrap(), "on {device}");
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn a_borrowed_buffer_is_never_written_released_or_read_after_the_borrow() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        let (buffer, mut other) =
            (A::create(&driver, &[1, 2, 3, 4]), Session::new(device).unwrap());
        let references = A::watch(&driver, buffer);
        let borrowed =
            unsafe { session.workspace().borrow::<A>(buffer, DType::I32, &[4]) }.unwrap();
        session.set("x", borrowed.array()).unwrap();
        assert_eq!((session.eval::<i64>("x[3]").unwrap(), live_bytes(&session)), (4, 0));
        session
            .eval::<()>("let written = x; written[0] = 9; let grid = x * ones([50, 1], i32);")
            .unwrap();
        other.set("y", borrowed.array()).unwrap();
        let export = borrowed.array().export::<A>().unwrap();
        A::write(&driver, borrowed.array().export_mut::<A>().unwrap().buffer(), &[0; 4]);
        borrowed.end().unwrap();

        assert_eq!(A::read(&driver, buffer, 4), [1, 2, 3, 4]);
        A::write(&driver, buffer, &[-1; 4]);
        assert_eq!(
            session.eval::<String>("`${x} ${written} ${sum(grid)}`").unwrap(),
            "[1 2 3 4] [9 2 3 4] 500"
        );
        assert_eq!(
            (other.eval::<i64>("sum(y)").unwrap(), A::read(&driver, export.buffer(), 1)),
            (10, vec![1])
        );
        drop((session, other, export));
        settles_at(1, references);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn a_borrow_ends_without_a_copy_if_it_can_and_with_errors_if_it_must() {
    fn test<A: Calls>(device: &str) {
        let mut session = Session::builder().device(device).memory_limit(1000).build().unwrap();
        let workspace = session.workspace().clone();
        let buffer = A::create(&Driver::of(&workspace), &[1; 1000]);
        let borrow = || unsafe { workspace.borrow::<A>(buffer, DType::I32, &[1000]) }.unwrap();

        let borrowed = borrow();
        let total: Array = session.call("sum", (borrowed.array(),)).unwrap();
        borrowed.end().unwrap();
        assert_eq!((live_bytes(&session), total.to_scalar::<i64>().unwrap()), (8, 1000));

        let borrowed = borrow();
        session.set("x", borrowed.array()).unwrap();
        session.eval::<()>("let y = x + 1; let few = x[:3]; let total = sum(x);").unwrap();
        assert!(matches!(borrowed.end(), Err(Error::OutOfMemory(_))));
        for code in ["x[0]", "y[0]"] {
            assert!(session.eval::<i64>(code).unwrap_err().message().contains("borrow ended"));
        }
        assert_eq!(session.eval::<i64>("sum(few) + total").unwrap(), 1003);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn empty_arrays_are_exported_and_imported() {
    fn test<A: Calls>(device: &str) {
        let (mut session, driver) = open::<A>(device);
        for shape in [&[0][..], &[0, 3], &[3, 0]] {
            let mut empty: Array = session.eval(&format!("zeros({shape:?}, i32) + 1")).unwrap();
            assert_eq!(empty.export_mut::<A>().unwrap().buffer(), A::NULL);
            let export = empty.export::<A>().unwrap();
            let (workspace, spare) = (session.workspace(), A::create(&driver, &[0]));
            let references = A::watch(&driver, spare);
            let borrowed =
                unsafe { workspace.borrow::<A>(export.buffer(), export.dtype(), export.shape()) }
                    .unwrap();
            let owned = [export.buffer(), spare]
                .map(|buffer| unsafe { workspace.import::<A>(buffer, DType::I32, shape) }.unwrap());
            for array in owned.into_iter().chain([borrowed.array()]) {
                assert_eq!(
                    (array.shape(), array.to_string(), array.to_vec::<i32>().unwrap()),
                    (shape, "[]".into(), vec![])
                );
            }
            settles_at(0, references);
        }
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn sessions_run_on_the_hosts_queue_and_let_go_of_it() {
    fn test<A: Calls>(device: &str) {
        let named = open::<A>(device).1;
        let driver = A::another(&named);
        assert!(unsafe { Attached::new::<A>(named.context, driver.queue) }.is_err());
        let builder = Session::builder()
            .on(unsafe { Attached::new::<A>(driver.context, driver.queue) }.unwrap());
        let mut compiles = Vec::new();
        for ending in ["", "throw;"] {
            let mut session = builder.build().unwrap();
            assert_eq!(session.workspace().queue::<A>().unwrap(), driver.queue);
            let array = unsafe {
                session.workspace().import::<A>(A::create(&driver, &[1, 2]), DType::I32, &[2])
            };
            session.set("x", array.unwrap()).unwrap();
            session.array(&vec![0_u8; 9 << 20], &[9 << 20]).unwrap();
            let code =
                "set_device(device()); let w = ones([64, 64]); x * (w @ w)[0, 0].astype(i32)";
            let export = session.eval::<Array>(code).unwrap().export::<A>().unwrap();
            assert_eq!(A::read(&driver, export.buffer(), 2), [64, 128]);
            compiles.push(session.eval::<i64>("kernel_stats().compiles").unwrap());
            let cycle = session
                .eval::<()>(&format!("let m = #{{ x: x, y: x + 1 }}; m.read = || m.x; {ending}"));
            assert_eq!(cycle.is_ok(), ending.is_empty());
        }
        assert!(compiles[0] > 0 && compiles[1] == 0, "{compiles:?}");
        drop(builder);
        A::close(driver);
    }
    isolated(|| on_each_driver!(test));
}
