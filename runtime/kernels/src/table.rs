//! Every kernel, by the method that it stands in for. A name may repeat: the function's types choose the overload.

use crate::cpu::Level;
use crate::crypto::{aes, chacha, digest, ghash, p256, poly1305};
use crate::function::Row;
use crate::{base64, big, checksum, clock, copy, hash, math, sort, text};

/// A level in brackets is one without which the kernel is not used.
macro_rules! kernels {
    (@level) => { Level::Baseline };
    (@level $level:ident) => { Level::$level };
    ($($class:literal { $($(#[$only:meta])? $name:literal $([$level:ident])? => $function:expr,)* })*) => {
        pub static CLASSES: &[(&str, &[Row])] =
            &[$(($class, &[$($(#[$only])? Row::new($name, $function, kernels!(@level $($level)?))),*])),*];
    };
}

kernels! {
    "java/lang/System" {
        "arraycopy" => copy::array_copy,
        "nanoTime" => clock::nano_time,
        "currentTimeMillis" => clock::current_time_millis,
    }
    "java/lang/Thread" {
        "onSpinWait" => clock::pause,
    }
    "jdk/internal/misc/Unsafe" {
        "copyMemory0" => copy::copy_memory,
        "setMemory0" => copy::set_memory,
    }
    "jdk/internal/util/ArraysSupport" {
        "vectorizedMismatch" => copy::mismatch,
        "mismatch" => copy::mismatch_of::<u8>,
        "mismatch" => copy::mismatch_of::<u16>,
        "mismatch" => copy::mismatch_from::<u8>,
        "mismatch" => copy::mismatch_from::<u16>,
        "vectorizedHashCode" => hash::hash_elements,
    }
    "java/util/Arrays" {
        "equals" => text::equal::<u8>,
        "equals" => text::equal::<u16>,
        "fill" => copy::fill::<u8>,
        "fill" => copy::fill::<u16>,
        "fill" => copy::fill::<i16>,
        "fill" => copy::fill::<u32>,
        "fill" => copy::fill::<u64>,
        "fill" => copy::fill::<f32>,
        "fill" => copy::fill::<f64>,
        "fill" => copy::fill_range::<u8>,
        "fill" => copy::fill_range::<u16>,
        "fill" => copy::fill_range::<i16>,
        "fill" => copy::fill_range::<u32>,
        "fill" => copy::fill_range::<u64>,
        "fill" => copy::fill_range::<f32>,
        "fill" => copy::fill_range::<f64>,
    }
    "java/util/DualPivotQuicksort" {
        "sort" => sort::sort::<i32>,
        "sort" => sort::sort::<i64>,
        "sort" => sort::sort::<f32>,
        "sort" => sort::sort::<f64>,
    }

    "java/lang/StringCoding" {
        "countPositives" => text::count_positives,
        "countNonZeroAsciiLatin1" => text::count_non_zero_ascii,
        "implEncodeAsciiArray" => text::compress::<u16, 0x7f>,
        "implEncodeISOArray" => text::compress::<u8, 0xff>,
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray" => text::compress::<u16, 0xff>,
    }
    "java/lang/StringLatin1" {
        "equals" => text::equal::<u8>,
        "compareTo" => text::compare::<u8, u8>,
        "compareToUTF16" => text::compare::<u8, u16>,
        "hashCode" => hash::hash_string::<u8>,
        "indexOfChar" => text::index_of_char::<u8>,
        "lastIndexOf" => text::last_index_of_char,
        "indexOf" => text::index_of::<u8, u8>,
        "indexOf" => text::index_of_from::<u8, u8>,
        "inflate" => text::inflate::<u8>,
        "inflate" => text::inflate::<u16>,
    }
    "java/lang/StringUTF16" {
        "compareTo" => text::compare::<u16, u16>,
        "compareToLatin1" => text::compare::<u16, u8>,
        "hashCode" => hash::hash_string::<u16>,
        "indexOfChar" => text::index_of_char::<u16>,
        "indexOf" => text::index_of::<u16, u16>,
        "indexOf" => text::index_of_from::<u16, u16>,
        "indexOfLatin1" => text::index_of::<u16, u8>,
        "indexOfLatin1" => text::index_of_from::<u16, u8>,
        "compress" => text::compress::<u8, 0xff>,
        "compress" => text::compress::<u16, 0xff>,
        "getChars" => text::get_chars,
        "putChars" => text::put_chars,
    }
    "java/util/Base64$Encoder" {
        "encodeBlock" => base64::encode_block,
    }
    "java/util/Base64$Decoder" {
        "decodeBlock" => base64::decode_block,
    }

    "java/lang/Math" {
        "sin" => math::sin,
        "cos" => math::cos,
        "tan" => f64::tan,
        "exp" => f64::exp,
        "log" => f64::ln,
        "log10" => f64::log10,
        "pow" => math::pow,
        "cbrt" => libm::cbrt,
        "tanh" => math::tanh,
    }
    "java/lang/Integer" {
        #[cfg(target_arch = "x86_64")] "compress" [Avx2] => math::bits::compress_int,
        #[cfg(target_arch = "x86_64")] "expand" [Avx2] => math::bits::expand_int,
    }
    "java/lang/Long" {
        #[cfg(target_arch = "x86_64")] "compress" [Avx2] => math::bits::compress,
        #[cfg(target_arch = "x86_64")] "expand" [Avx2] => math::bits::expand,
    }
    "java/lang/Float" {
        #[cfg(target_arch = "x86_64")] "floatToFloat16" [Avx2] => math::bits::to_float16,
    }
    "java/math/BigInteger" {
        "implMulAdd" => big::multiply_add,
        "implMultiplyToLen" => big::multiply,
        "implSquareToLen" => big::square_digits,
        "implMontgomeryMultiply" => big::montgomery_multiply,
        "implMontgomerySquare" => big::montgomery_square,
        "shiftLeftImplWorker" => big::shift_left,
        "shiftRightImplWorker" => big::shift_right,
    }

    "java/util/zip/CRC32" {
        "update" => checksum::crc32_byte,
        "updateBytes0" => checksum::of_array::<checksum::Crc32>,
        "updateByteBuffer0" => checksum::of_memory::<checksum::Crc32>,
    }
    "java/util/zip/CRC32C" {
        "updateBytes" [CRYPTO] => checksum::crc32c_of_array,
        "updateDirectByteBuffer" [CRYPTO] => checksum::crc32c_of_memory,
    }
    "java/util/zip/Adler32" {
        "updateBytes" => checksum::of_array::<checksum::Adler32>,
        "updateByteBuffer" => checksum::of_memory::<checksum::Adler32>,
    }

    "sun/security/provider/DigestBase" {
        "implCompressMultiBlock0" => digest::compress_blocks,
    }
    "sun/security/provider/MD5" {
        "implCompress0" => digest::compress_block,
    }
    "sun/security/provider/SHA" {
        "implCompress0" => digest::compress_block,
    }
    "sun/security/provider/SHA2" {
        "implCompress0" => digest::compress_block,
    }
    "sun/security/provider/SHA5" {
        "implCompress0" => digest::compress_block,
    }
    "sun/security/provider/SHA3" {
        "implCompress0" => digest::compress_block,
        "keccak" => digest::keccak,
    }
    "com/sun/crypto/provider/AESCrypt" {
        "implEncryptBlock" [CRYPTO] => aes::block::<true>,
        "implDecryptBlock" [CRYPTO] => aes::block::<false>,
    }
    "com/sun/crypto/provider/ElectronicCodeBook" {
        "implECBEncrypt" [CRYPTO] => aes::code_book::<true>,
        "implECBDecrypt" [CRYPTO] => aes::code_book::<false>,
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt" [CRYPTO] => aes::chained::<true>,
        "implDecrypt" [CRYPTO] => aes::chained::<false>,
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt" [CRYPTO] => aes::counted,
    }
    "com/sun/crypto/provider/GHASH" {
        "processBlocks" [CRYPTO] => ghash::process_blocks,
    }
    "com/sun/crypto/provider/ChaCha20Cipher" {
        "implChaCha20Block" => chacha::key_stream,
        "xor" => chacha::xor,
    }
    "com/sun/crypto/provider/Poly1305" {
        "processMultipleBlocks" => poly1305::process_blocks,
    }
    "sun/security/util/math/intpoly/MontgomeryIntegerPolynomialP256" {
        "mult" => p256::multiply,
    }
}

#[cfg(test)]
mod tests {
    use tubruk_boot::{BootClasses, Jdk};
    use tubruk_classfile::{ClassFile, ParseOptions, access};

    use super::CLASSES;
    use crate::field::PLACES;

    #[test]
    fn each_kernel_and_field_names_one_member_of_the_library() {
        let boot = Box::leak(Box::new(BootClasses::open(&Jdk::find(None).unwrap(), &[], &[]).unwrap()));
        let parse = |name: &str| {
            let module = boot.module_of_package(name.rsplit_once('/').unwrap().0.as_bytes()).unwrap();
            let bytes = boot.find_in_module(module, name.as_bytes()).expect(name);
            ClassFile::parse(bytes.into(), ParseOptions { trusted: true, enable_preview: true }).unwrap()
        };
        for (class, rows) in CLASSES {
            let file = parse(class);
            for row in *rows {
                let named = file.methods().filter(|it| it.name() == row.name && it.flags() & access::SYNCHRONIZED == 0);
                let fitting = named.filter(|it| row.fits(it.descriptor().as_bytes(), it.is_static()));
                assert_eq!(fitting.count(), 1, "{class}.{}", row.name);
            }
        }
        for place in PLACES {
            let found =
                parse(place.class).fields().any(|it| it.name() == place.name && it.descriptor() == place.descriptor);
            assert!(found, "{}.{}", place.class, place.name);
        }
    }
}
