super::builtin::natives! {}
