mod bundled;
pub mod check;
pub mod doctor;
pub mod init;
pub mod logs;
pub mod look;
pub mod plan;
pub mod run;
pub mod steer;
