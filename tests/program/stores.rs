//! The addresses of a PostgreSQL store, against a real server on loopback.

use std::net::TcpListener;
use std::process::Command;
use std::{fs, io};

use crate::leases::{holder, next_run};
use crate::postgres::{PASSWORD, Postgres};
use crate::runs::Home;

fn home_with(url: &str) -> io::Result<Home> {
    let home = Home::new("")?;
    fs::write(
        home.file("config"),
        format!("runs: {{ store: '{url}', master_key: {{ file: key }} }}"),
    )?;
    Ok(home)
}

#[track_caller]
fn assert_misconfigured(url: &str, cause: &str) -> io::Result<()> {
    let (status, said) = next_run(&home_with(url)?)?;
    assert!(status == 2 && said.contains("error: misconfigured: "), "{url}: {said}");
    assert!(said.contains(cause) && !said.contains(PASSWORD), "{url}: {said}");
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn urls_that_psql_takes_reach_the_store() -> io::Result<()> {
    let server = Postgres::start();
    let port = server.port;
    let folder = server.folder.path().display();
    let login = format!("egress:{PASSWORD}");
    let escaped = folder.to_string().replace('/', "%2F");
    let root = format!("sslrootcert={folder}/data/server.crt");
    let client = format!("sslcert={folder}/data/client.crt&sslkey={folder}/data/client.key");
    for url in [
        format!("postgresql://{login}@/postgres?host={folder}&port={port}"),
        format!("postgres://{login}@{escaped}:{port}/postgres?sslmode=prefer"),
        format!("postgres://{login}@{escaped}:{port}/postgres?sslmode=require"),
        format!(
            "postgres://{login}@localhost:1,localhost:{port}/postgres?sslmode=verify-full&{root}"
        ),
        format!("postgres://{login}@localhost:1,{escaped}:{port}/postgres?gssencmode=disable"),
        format!("postgres://{login}@localhost/postgres?port={port}&{root}"),
        format!(
            "postgres:///?host=localhost&port={port}&user=egress&password={PASSWORD}&dbname=postgres&{root}"
        ),
        format!("postgres://{login}@localhost:{port}/template1?{root}&{client}"),
    ] {
        let psql = Command::new("psql").args(["-Xw", "-c", "SELECT 1", &url]).output()?;
        assert!(psql.status.success(), "{url}: {psql:?}");
        assert_eq!(next_run(&home_with(&url)?)?, (0, "ran\n".to_owned()), "{url}");
    }
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn host_that_hangs_gives_way_to_the_next() -> io::Result<()> {
    let server = Postgres::start();
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let hosts = format!("@{},localhost", silent.local_addr()?);
    let (status, said) = next_run(&home_with(&server.url().replace("@localhost", &hosts))?)?;
    assert!(status == 0 && said.contains("ran\n"), "{said}");
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn certificate_or_login_that_cannot_be_used_is_misconfigured() -> io::Result<()> {
    let server = Postgres::start();
    let url = server.url();
    for (url, cause) in [
        (url.replace("server.crt", "client.crt"), "the server's certificate cannot be used"),
        (url.replace("localhost", "127.0.0.1"), "not valid for name"),
        (url.replace("/postgres?", "/template1?"), "requires a valid client certificate"),
        (url.replace("/postgres?", "/missing?"), "does not exist"),
        (url.replace(PASSWORD, "wrong"), "password authentication failed"),
    ] {
        assert_misconfigured(&url, cause)?;
    }
    Ok(())
}

#[test]
fn certificate_file_that_cannot_be_used_is_misconfigured() -> io::Result<()> {
    let files = Home::new("")?;
    fs::write(files.file("text"), "no certificate")?;
    fs::write(files.file("cut"), "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n")?;
    for (name, cause) in
        [("missing", "No such file"), ("text", "holds no certificate"), ("cut", "BadEncoding")]
    {
        let root = files.file(name);
        let url = format!("postgres://u:{PASSWORD}@localhost:1/db?sslrootcert={}", root.display());
        assert_misconfigured(&url, cause)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn killed_holder_is_proved_dead_only_where_its_lock_file_is() -> io::Result<()> {
    let server = Postgres::start();
    let here = home_with(&server.url())?;
    let elsewhere = home_with(&server.url())?;
    let mut first = holder(&here)?;
    first.kill()?;
    first.wait()?;
    let (status, said) = next_run(&elsewhere)?;
    assert!(status == 1 && said.contains("whose lease ends in "), "{said}");
    assert_eq!(next_run(&here)?, (0, "ran\n".to_owned()));
    Ok(())
}
