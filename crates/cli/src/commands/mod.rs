pub mod check;
pub mod doctor;
pub mod logs;
pub mod look;
pub mod run;
pub mod steer;
