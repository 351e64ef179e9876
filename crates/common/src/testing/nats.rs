use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// A real `nats-server` with JetStream, on a free port and in a folder of its own.
pub struct Nats {
    /// In a cluster, what the others call it.
    pub name: Option<String>,
    port: u16,
    folder: TempDir,
    process: Option<Child>,
}

impl Nats {
    /// `settings` go into its configuration file.
    pub fn start(settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let config = format!("host: 127.0.0.1\njetstream {{ store_dir: data }}\n{settings}\n");
        fs::write(folder.path().join("nats.conf"), config).unwrap();
        let mut nats = Self { name: None, port: 0, folder, process: None };
        nats.restart();
        nats
    }

    /// With the `data` folder that is in this tar file.
    #[expect(clippy::disallowed_methods, reason = "the test has nothing else to do")]
    pub fn start_from(archive: &Path) -> Self {
        let mut nats = Self::start("");
        nats.kill();
        let tar = Command::new("tar").arg("-xzf").arg(archive).current_dir(&nats.folder).status();
        assert!(tar.expect("cannot run tar").success());
        nats.restart();
        nats
    }

    pub fn cluster() -> [Self; 3] {
        let reserved = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = reserved.map(|listener| listener.local_addr().unwrap());
        let routes = addresses.map(|address| format!("\"nats://{address}\"")).join(",");
        addresses.map(|address| {
            let name = format!("node-{}", address.port());
            let cluster = format!("name: lab, listen: \"{address}\", routes: [{routes}]");
            let mut node = Self::start(&format!("server_name: {name}\ncluster {{ {cluster} }}"));
            node.name = Some(name);
            node
        })
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// As `kill -9` does.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().ok();
            process.wait().ok();
        }
    }

    pub fn lose_disk(&self) {
        fs::remove_dir_all(self.folder.path().join("data")).unwrap();
    }

    /// Starts it on the port that it had, if it had one.
    pub fn restart(&mut self) {
        let log = self.folder.path().join("log");
        let port = if self.port == 0 { -1 } else { i32::from(self.port) };
        let process = Command::new("nats-server")
            .args(["-c", "nats.conf", &format!("--port={port}")])
            .current_dir(&self.folder)
            .stderr(File::create(&log).unwrap())
            .spawn();
        self.process = Some(process.expect("cannot run nats-server"));

        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let log = fs::read_to_string(&log).unwrap();
            if let Some((_, rest)) = log.split_once("client connections on 127.0.0.1:") {
                self.port = rest.lines().next().unwrap().parse().unwrap();
                return;
            }
            assert!(Instant::now() < deadline, "nats-server did not start:\n{log}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}
