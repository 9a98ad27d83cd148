//! libhdf5's two tables of error codes.

use std::fmt;

macro_rules! code_table {
    ($(#[$doc:meta])* $table:ident from $first:literal { $($code:ident $symbol:literal $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $table {
            $(#[doc = concat!("`", $symbol, "`: ", $meaning, ".")] $code,)*
            /// A number that stands for no known code.
            Other(i64),
        }

        impl $table {
            /// Every named code.
            pub fn all() -> &'static [Self] {
                &[$(Self::$code),*]
            }

            #[doc = concat!("The code numbered `id`. [`all`](Self::all) is numbered from ", $first, ".")]
            pub fn from_id(id: i64) -> Self {
                let index = id.checked_sub($first).and_then(|index| usize::try_from(index).ok());
                index.and_then(|index| Self::all().get(index)).copied().unwrap_or(Self::Other(id))
            }

            /// The code's name in libhdf5's C headers.
            pub fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$code => Some($symbol),)*
                    Self::Other(_) => None,
                }
            }

            /// The code's meaning in a few words.
            pub fn description(self) -> Option<&'static str> {
                match self {
                    $(Self::$code => Some($meaning),)*
                    Self::Other(_) => None,
                }
            }
        }

        impl fmt::Display for $table {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::Other(id) => write!(f, "unknown error code ({id})"),
                    named => f.write_str(named.description().unwrap_or_default()),
                }
            }
        }
    };
}

code_table! {
    /// The part of the library in which a failure arose.
    MajorErrorCode from 1000 {
        Args "H5E_ARGS" "arguments",
        Attr "H5E_ATTR" "attributes",
        BTree "H5E_BTREE" "B-trees",
        Cache "H5E_CACHE" "the metadata cache",
        Context "H5E_CONTEXT" "a call's context",
        Dataset "H5E_DATASET" "datasets",
        Dataspace "H5E_DATASPACE" "dataspaces",
        Datatype "H5E_DATATYPE" "datatypes",
        ErrorApi "H5E_ERROR" "error reporting",
        EventSet "H5E_EVENTSET" "event sets",
        ExtensibleArray "H5E_EARRAY" "extensible arrays",
        ExternalFileList "H5E_EFL" "external storage",
        File "H5E_FILE" "files",
        FixedArray "H5E_FARRAY" "fixed arrays",
        FreeSpace "H5E_FSPACE" "free space",
        Func "H5E_FUNC" "entering or leaving a call",
        Heap "H5E_HEAP" "heaps",
        Id "H5E_ID" "handles",
        Internal "H5E_INTERNAL" "the library's own state",
        Io "H5E_IO" "reading and writing bytes",
        Lib "H5E_LIB" "the library as a whole",
        Link "H5E_LINK" "links",
        Map "H5E_MAP" "maps",
        NoneMajor "H5E_NONE_MAJOR" "no part in particular",
        ObjectHeader "H5E_OHDR" "object headers",
        PageBuffering "H5E_PAGEBUF" "the page buffer",
        Pipeline "H5E_PLINE" "filters",
        Plugin "H5E_PLUGIN" "plugins",
        PropertyList "H5E_PLIST" "property lists",
        RTree "H5E_RTREE" "R-trees",
        RefCountedString "H5E_RS" "shared strings",
        Reference "H5E_REFERENCE" "references",
        Resource "H5E_RESOURCE" "memory and other resources",
        SharedObjectHeaderMessage "H5E_SOHM" "shared messages",
        SkipList "H5E_SLIST" "skip lists",
        Storage "H5E_STORAGE" "raw data storage",
        SymbolTable "H5E_SYM" "groups",
        TernarySearchTree "H5E_TST" "ternary search trees",
        Threadsafety "H5E_THREADSAFE" "threads",
        VirtualFileLayer "H5E_VFL" "drivers",
        VirtualObjectLayer "H5E_VOL" "object connectors",
    }
}

code_table! {
    /// The kind of a failure.
    MinorErrorCode from 2000 {
        Alignment "H5E_ALIGNMENT" "misaligned",
        AlreadyExists "H5E_ALREADYEXISTS" "there already",
        AlreadyInit "H5E_ALREADYINIT" "set up already",
        BadFile "H5E_BADFILE" "not a usable file",
        BadGroup "H5E_BADGROUP" "no such kind of handle",
        BadId "H5E_BADID" "not an open handle",
        BadIter "H5E_BADITER" "an iteration failed",
        BadMessage "H5E_BADMESG" "a malformed message",
        BadRange "H5E_BADRANGE" "outside the allowed range",
        BadSelect "H5E_BADSELECT" "an unusable selection",
        BadSize "H5E_BADSIZE" "the wrong size",
        BadType "H5E_BADTYPE" "the wrong type",
        BadValue "H5E_BADVALUE" "an unusable value",
        Callback "H5E_CALLBACK" "a callback failed",
        CanApply "H5E_CANAPPLY" "a filter does not suit the data",
        CantAlloc "H5E_CANTALLOC" "cannot allocate",
        CantAppend "H5E_CANTAPPEND" "cannot append",
        CantAttach "H5E_CANTATTACH" "cannot attach",
        CantCancel "H5E_CANTCANCEL" "cannot cancel",
        CantClean "H5E_CANTCLEAN" "cannot clean",
        CantClip "H5E_CANTCLIP" "cannot clip",
        CantCloseFile "H5E_CANTCLOSEFILE" "cannot close a file",
        CantCloseObj "H5E_CANTCLOSEOBJ" "cannot close an object",
        CantCompare "H5E_CANTCOMPARE" "cannot compare",
        CantCompute "H5E_CANTCOMPUTE" "cannot compute",
        CantConvert "H5E_CANTCONVERT" "cannot convert",
        CantCopy "H5E_CANTCOPY" "cannot copy",
        CantCork "H5E_CANTCORK" "cannot cork",
        CantCount "H5E_CANTCOUNT" "cannot count",
        CantCreate "H5E_CANTCREATE" "cannot create",
        CantDec "H5E_CANTDEC" "cannot decrement",
        CantDecode "H5E_CANTDECODE" "cannot decode",
        CantDelete "H5E_CANTDELETE" "cannot delete",
        CantDeleteFile "H5E_CANTDELETEFILE" "cannot delete a file",
        CantDepend "H5E_CANTDEPEND" "cannot add a dependency",
        CantDirty "H5E_CANTDIRTY" "cannot dirty",
        CantEncode "H5E_CANTENCODE" "cannot encode",
        CantExpunge "H5E_CANTEXPUNGE" "cannot expunge",
        CantExtend "H5E_CANTEXTEND" "cannot extend",
        CantFilter "H5E_CANTFILTER" "cannot filter",
        CantFind "H5E_CANTFIND" "cannot find",
        CantFlush "H5E_CANTFLUSH" "cannot flush",
        CantFree "H5E_CANTFREE" "cannot free",
        CantGather "H5E_CANTGATHER" "cannot gather",
        CantGc "H5E_CANTGC" "cannot collect garbage",
        CantGet "H5E_CANTGET" "cannot get",
        CantGetSize "H5E_CANTGETSIZE" "cannot get a size",
        CantInc "H5E_CANTINC" "cannot increment",
        CantInit "H5E_CANTINIT" "cannot set up",
        CantIns "H5E_CANTINS" "cannot insert into the cache",
        CantInsert "H5E_CANTINSERT" "cannot insert",
        CantList "H5E_CANTLIST" "cannot list",
        CantLoad "H5E_CANTLOAD" "cannot load",
        CantLock "H5E_CANTLOCK" "cannot lock",
        CantLockFile "H5E_CANTLOCKFILE" "cannot lock a file",
        CantMarkClean "H5E_CANTMARKCLEAN" "cannot mark clean",
        CantMarkDirty "H5E_CANTMARKDIRTY" "cannot mark dirty",
        CantMarkSerialized "H5E_CANTMARKSERIALIZED" "cannot mark serialized",
        CantMarkUnserialized "H5E_CANTMARKUNSERIALIZED" "cannot mark unserialized",
        CantMerge "H5E_CANTMERGE" "cannot merge",
        CantModify "H5E_CANTMODIFY" "cannot modify",
        CantMove "H5E_CANTMOVE" "cannot move",
        CantNext "H5E_CANTNEXT" "cannot advance",
        CantNotify "H5E_CANTNOTIFY" "cannot notify",
        CantOpenFile "H5E_CANTOPENFILE" "cannot open a file",
        CantOpenObj "H5E_CANTOPENOBJ" "cannot open an object",
        CantOperate "H5E_CANTOPERATE" "cannot operate",
        CantPack "H5E_CANTPACK" "cannot pack",
        CantPin "H5E_CANTPIN" "cannot pin",
        CantProtect "H5E_CANTPROTECT" "cannot protect",
        CantPut "H5E_CANTPUT" "cannot put",
        CantRecv "H5E_CANTRECV" "cannot receive",
        CantRedistribute "H5E_CANTREDISTRIBUTE" "cannot redistribute",
        CantRegister "H5E_CANTREGISTER" "cannot register",
        CantRelease "H5E_CANTRELEASE" "cannot release",
        CantRemove "H5E_CANTREMOVE" "cannot remove",
        CantRename "H5E_CANTRENAME" "cannot rename",
        CantReset "H5E_CANTRESET" "cannot reset",
        CantResize "H5E_CANTRESIZE" "cannot resize",
        CantRestore "H5E_CANTRESTORE" "cannot restore",
        CantRevive "H5E_CANTREVIVE" "cannot revive",
        CantSelect "H5E_CANTSELECT" "cannot select",
        CantSerialize "H5E_CANTSERIALIZE" "cannot serialize",
        CantSet "H5E_CANTSET" "cannot set",
        CantShrink "H5E_CANTSHRINK" "cannot shrink",
        CantSort "H5E_CANTSORT" "cannot sort",
        CantSplit "H5E_CANTSPLIT" "cannot split",
        CantSwap "H5E_CANTSWAP" "cannot swap",
        CantTag "H5E_CANTTAG" "cannot tag",
        CantUncork "H5E_CANTUNCORK" "cannot uncork",
        CantUndepend "H5E_CANTUNDEPEND" "cannot remove a dependency",
        CantUnlock "H5E_CANTUNLOCK" "cannot unlock",
        CantUnlockFile "H5E_CANTUNLOCKFILE" "cannot unlock a file",
        CantUnpin "H5E_CANTUNPIN" "cannot unpin",
        CantUnprotect "H5E_CANTUNPROTECT" "cannot unprotect",
        CantUnserialize "H5E_CANTUNSERIALIZE" "cannot unserialize",
        CantUpdate "H5E_CANTUPDATE" "cannot update",
        CantWait "H5E_CANTWAIT" "cannot wait",
        CloseError "H5E_CLOSEERROR" "closing failed",
        CompLen "H5E_COMPLEN" "a name is too long",
        DupClass "H5E_DUPCLASS" "a class name is taken",
        Exists "H5E_EXISTS" "the name is taken",
        Fcntl "H5E_FCNTL" "fcntl failed",
        FileExists "H5E_FILEEXISTS" "the file is there already",
        FileOpen "H5E_FILEOPEN" "the file is open already",
        InconsistentState "H5E_INCONSISTENTSTATE" "the state contradicts itself",
        LinkCount "H5E_LINKCOUNT" "a wrong link count",
        Logging "H5E_LOGGING" "logging failed",
        Mount "H5E_MOUNT" "mounting failed",
        Mpi "H5E_MPI" "an MPI call failed",
        MpiErrStr "H5E_MPIERRSTR" "a message from MPI",
        NLinks "H5E_NLINKS" "too many links to follow",
        NoEncoder "H5E_NOENCODER" "a filter can only decode",
        NoFilter "H5E_NOFILTER" "a filter is missing",
        NoIds "H5E_NOIDS" "no handles are left",
        NoIndependent "H5E_NO_INDEPENDENT" "independent I/O is impossible",
        NoSpace "H5E_NOSPACE" "no room is left",
        NoneMinor "H5E_NONE_MINOR" "no cause in particular",
        NotCached "H5E_NOTCACHED" "not in the cache",
        NotFound "H5E_NOTFOUND" "not found",
        NotHdf5 "H5E_NOTHDF5" "not HDF5",
        NotRegistered "H5E_NOTREGISTERED" "not registered",
        ObjOpen "H5E_OBJOPEN" "still open",
        OpenError "H5E_OPENERROR" "opening failed",
        Overflow "H5E_OVERFLOW" "a number overflowed",
        Path "H5E_PATH" "an unusable path",
        Protect "H5E_PROTECT" "a cache entry is in use",
        ReadError "H5E_READERROR" "reading failed",
        SeekError "H5E_SEEKERROR" "seeking failed",
        SetDisallowed "H5E_SETDISALLOWED" "not allowed to be set",
        SetLocal "H5E_SETLOCAL" "a filter's parameters cannot be worked out",
        SysErrStr "H5E_SYSERRSTR" "a message from the operating system",
        System "H5E_SYSTEM" "an internal failure",
        Traverse "H5E_TRAVERSE" "a link cannot be followed",
        Truncated "H5E_TRUNCATED" "the file is cut off",
        Uninitialized "H5E_UNINITIALIZED" "not set up",
        Unmount "H5E_UNMOUNT" "unmounting failed",
        Unsupported "H5E_UNSUPPORTED" "not supported",
        Version "H5E_VERSION" "an unknown version",
        WriteError "H5E_WRITEERROR" "writing failed",
    }
}
